// For --explain and --audit: picks the denials out of the calls that it sees, and weighs them.
#pragma once

#include <unordered_map>

#include "net/relay_service.hpp"
#include "observe/denial.hpp"
#include "observe/file_access.hpp"
#include "observe/observer.hpp"
#include "observe/socket_access.hpp"
#include "query/serving.hpp"

namespace sbx::observe {

class Detector : public Watcher {
 public:
  Detector(std::vector<Audience*> audiences, bool audits) : audiences_(std::move(audiences)), audits_(audits) {}

  void set_relay(net::RelayService* relay) { relay_ = relay; }
  // For denials that the plan foretells, and a later grant has cured.
  void set_cured(std::function<bool(const Denial&)> is_cured) { is_cured_ = std::move(is_cured); }
  void see_relay_event(const net::Event& event);

  Observation observation(const Policy& policy) const override;
  void begin(const Policy& policy, const Plan& plan) override;
  void see(const Notification& notification) override;
  void finish(bool succeeded) override;

 private:
  using Weight = Denial::Weight;

  std::optional<Denial> of_files(const Notification& notification, std::vector<FileAccess> accesses);
  std::optional<Denial> of_endpoint(const Notification& notification, const SocketAccess& access);
  std::optional<Denial> of_local_socket(const Notification& notification, const SocketAccess& access);
  std::optional<Denial> of_bare_call(const Notification& notification);
  std::optional<Weight> weight_of_new_socket(const Notification& notification) const;
  query::Attempt attempt_on_socket(const Notification& notification) const;
  std::optional<Denial> diagnose(const Notification& notification, query::Attempt attempt, Denial denial);
  void see_file_call(const Notification& notification, std::vector<FileAccess> named);
  void announce(const std::optional<Denial>& denial, const Call& call) const;
  bool seeks_temporary_place(const Call& call, const FileAccess& access, bool is_denied);
  bool is_fatal(const Notification& notification) const;

  std::vector<Audience*> audiences_;
  const bool audits_;
  net::RelayService* relay_ = nullptr;
  std::function<bool(const Denial&)> is_cured_;
  const ProcessPlan* plan_ = nullptr;
  std::optional<query::Diagnosis> diagnosis_;
  const Policy* policy_ = nullptr;
  std::optional<query::ServingDiagnosis> serving_;
  FileView files_;
  // A server opens the same files over and over, and looking one up costs more than the rest of the watch.
  std::unordered_map<std::string, std::optional<Denial>> recent_;
  std::chrono::steady_clock::time_point recent_until_;
  std::set<std::string> bound_inside_;
  std::map<IpAddress, std::string> names_;
  Actor last_to_look_up_;
  pid_t seeker_ = 0;
};

}  // namespace sbx::observe
