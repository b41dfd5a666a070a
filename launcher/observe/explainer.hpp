// --explain: reports each denial once, with what would allow it.
#pragma once

#include "net/event.hpp"
#include "observe/file_access.hpp"
#include "observe/observer.hpp"
#include "observe/socket_access.hpp"
#include "query/diagnosis.hpp"

namespace sbx::observe {

class Explainer : public Watcher {
 public:
  using Say = std::function<void(std::string_view)>;

  // If `log` is valid, denials go there as JSON lines, and only the summary is said.
  Explainer(Fd log, Say say) : log_(std::move(log)), say_(std::move(say)) {}

  Observation observation(const Policy& policy) const override;
  void begin(const Policy& policy, const Plan& plan) override;
  void see(const Notification& notification) override;
  void finish(bool succeeded) override;

  void see_relay_event(const net::Event& event);

 private:
  struct Actor {
    pid_t pid = 0;
    std::string program;
  };
  struct Denial {
    std::string call;
    std::string verb;
    std::string target;
    query::Remedy remedy;
    Actor actor;
  };

  void see_refusal(const Notification& notification);
  void see_socket(const Call& call, const SocketAccess& access);
  void note(const Call* call, Denial denial, bool is_minor);
  void report(const Denial& denial);

  Fd log_;
  Say say_;
  std::optional<query::Diagnosis> diagnosis_;
  FileView files_;
  bool kills_ = false;
  std::set<std::string> seen_;
  std::set<std::string> bound_inside_;
  std::map<IpAddress, std::string> names_;
  Actor last_to_look_up_;
  std::vector<Denial> minor_;
  size_t reported_ = 0;
  query::Remedy all_;
};

}  // namespace sbx::observe
