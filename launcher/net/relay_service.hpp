// Serves a sandbox that has an allowlist or published ports. It starts the relay only once there is work for it.
#pragma once

#include "net/broker.hpp"
#include "net/event.hpp"
#include "run/service.hpp"

namespace sbx::net {

class RelayService : public run::Service {
 public:
  // `report`, if it is set, gets every event.
  explicit RelayService(Report report = {}) : report_(std::move(report)) {}

  Needs offers() const override { return Need::relay; }
  void prepare(const Policy& policy, Target& target, const run::Warn& warn) override;
  // Binds the published ports, or throws.
  bool open(const Plan& plan) override;

  Status begin_inside(const run::Inside& inside) override;
  int inside_fd() const override { return inits_end_.get(); }
  void serve_inside() override;

  void begin() override;
  int fd() const override { return control_.valid() ? control_.get() : pending_.get(); }
  void serve() override;
  void finish(run::Outcome& outcome) override;
  bool may_warn() const override { return true; }

  // Reports the events that are waiting.
  void catch_up();
  // Under an audit: returns once a connection to it will be carried, whatever the allowlist says.
  void admit(const Endpoint& endpoint);
  bool has_admitted(const Endpoint& endpoint) const { return admitted_.contains(endpoint); }

 private:
  std::optional<Event::Kind> take_event();
  bool has_event(int milliseconds) const;
  void start_relay();
  void turn_away_pending();
  void reap_relay();
  void handle(const Event& event);

  Report report_;
  run::Warn warn_;
  std::set<std::string> warnings_;
  std::set<Endpoint> admitted_;
  const RelayPlan* plan_ = nullptr;
  std::vector<Listener> inside_;
  std::vector<Listener> published_;
  Fd inits_end_;
  Fd relays_end_;
  Fd pending_;  // readable when any listener is
  Fd control_;
  pid_t relay_ = 0;
  bool is_rehearsal_ = false;
};

}  // namespace sbx::net
