// Serves a sandbox that has an allowlist or published ports, or may be given a port to publish. It starts the relay
// only once there is work for it.
#pragma once

#include "net/broker.hpp"
#include "net/event.hpp"
#include "run/service.hpp"

namespace sbx::net {

class RelayService : public run::Service {
 public:
  void report_to(Report report) { reports_.push_back(std::move(report)); }
  // `start` is called before the relay starts. It returns the socket of sbx-http, or nothing.
  void hand_connections_to(std::function<Fd()> start) { start_http_ = std::move(start); }
  // Also for the events of sbx-http.
  void handle(const Event& event);
  // For a launch that names its denials anyway.
  void leave_refusals_unnamed() { names_refusals_ = false; }

  Needs offers() const override { return Need::relay; }
  void prepare(const Policy& policy, Target& target, const run::Warn& warn) override;
  // Binds the published ports, or throws.
  bool open(const Plan& plan) override;

  Status begin_inside(const run::Inside& inside) override;
  int inside_fd() const override { return inits_end_.get(); }
  void serve_inside() override;
  void receive_inside(std::string_view payload, std::span<Fd> descriptors) override;

  void connect(const run::Outside& outside) override { outside_ = &outside; }
  void begin() override;
  int fd() const override { return control_.valid() ? control_.get() : pending_.get(); }
  void serve() override;
  void finish(run::Outcome& outcome) override;
  bool may_warn() const override { return is_planned_; }

  // Reports the events that are waiting.
  void catch_up();
  // Under an audit or --ask: returns once the relay listens there, whatever the allowlist says.
  void admit(const Endpoint& endpoint);
  bool has_admitted(const Endpoint& endpoint) const { return admitted_.contains(endpoint); }

  // As they are now. Null unless the sandbox has a network of its own.
  const RelayPlan* rules() const { return plan_ ? &*plan_ : nullptr; }
  // Returns once the order is in force, or throws.
  void change(Order::Kind kind, std::string_view subject);

 private:
  std::vector<Listener> bind_on_host(uint16_t port) const;
  void give(Order order, std::span<const Listener> sockets = {});
  void name_refusals() const;
  std::optional<Event> take_event();
  bool has_event(int milliseconds) const;
  void start_relay();
  void turn_away_pending();
  void reap_relay();

  std::vector<Report> reports_;
  std::function<Fd()> start_http_;
  Fd http_;
  const run::Outside* outside_ = nullptr;
  run::Warn warn_;
  std::set<std::string> warnings_;
  std::set<Endpoint> admitted_;
  std::set<std::string> refused_;
  std::set<std::string> cures_;  // for requests and pushes
  std::string last_bad_request_;
  std::optional<RelayPlan> plan_;
  uint32_t orders_ = 0;
  std::vector<Listener> inside_;
  std::vector<Listener> published_;
  Fd inits_end_;
  Fd relays_end_;
  Fd pending_;  // readable when any listener is
  Fd control_;
  pid_t relay_ = 0;
  bool is_rehearsal_ = false;
  bool is_planned_ = false;  // if not, nothing is set up until a port is published
  bool is_best_effort_ = false;
  bool names_refusals_ = true;
};

}  // namespace sbx::net
