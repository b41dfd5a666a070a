// learn: records what an unconfined run uses.
#pragma once

#include "observe/file_access.hpp"
#include "observe/observer.hpp"
#include "observe/socket_access.hpp"
#include "observe/usage.hpp"

namespace sbx::observe {

class Learner : public Watcher {
 public:
  explicit Learner(std::function<void(const Usage&)> conclude) : conclude_(std::move(conclude)) {}

  // The calls that this lets through need not be seen.
  static Policy baseline(bool with_serving = false);

  Observation observation(const Policy& policy) const override;
  void begin(const Policy& policy, const Plan& plan) override;
  void see(const Notification& notification) override;
  void finish(bool succeeded) override;

 private:
  void see_file(const Call& call, const FileAccess& access);
  void see_probe(const FileAccess& access);
  void see_socket(const Call& call, const SocketAccess& access);
  void see_privilege(const Call& call);
  void record(const Notification& notification);
  void add_promises_for_calls(Promises among = kAllPromises);
  void finish_serving();

  std::function<void(const Usage&)> conclude_;
  FileView files_;
  Usage usage_;
  std::set<std::string> scripts_;
  std::map<std::string, Call> samples_;  // one for each signature
  seccomp::Identity self_;
  std::string injector_;
  std::unique_ptr<Learner> serving_;  // sees only what is done in that phase
};

}  // namespace sbx::observe
