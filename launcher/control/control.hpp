// Makes a supervised launch one that can be found, joined, stopped and changed.
#pragma once

#include "control/guests.hpp"
#include "control/journal.hpp"
#include "control/paths.hpp"
#include "control/server.hpp"
#include "control/status_writer.hpp"
#include "net/relay_service.hpp"
#include "observe/guest_observer.hpp"
#include "observe/log_events.hpp"

namespace sbx::control {

class Control : public run::Service {
 public:
  // Puts it first among the services, as the paths that it adds have to go before the overlays are looked at. The relay
  // and the log may be null.
  static Control& add_to(run::Services& services, net::RelayService* relay, observe::Recorder* log);

  // From now on an observer tells it of the denials, the relay's among them.
  observe::Audience& hear_denials();
  void observe_guests_by(observe::GuestObserver& observer) { observer_ = &observer; }
  bool has_cured(const observe::Denial& denial) const;

  Control(Guests& guests, const Lender& lender, net::RelayService* relay, observe::Recorder* log);

  void prepare(const Policy& policy, Target& target, const run::Warn& warn) override;
  bool open(const Plan& plan) override;
  void connect(const run::Outside& outside) override { outside_ = &outside; }
  int fd() const override { return server_ ? server_->fd() : -1; }
  void serve() override;
  bool is_busy() const override { return server_ && server_->is_busy(); }
  bool may_warn() const override { return target_->is_named; }
  void finish(run::Outcome& outcome) override;

 private:
  void listen();
  void see_relay_event(const net::Event& event);
  void handle(Server::Id client, const Request& request, std::span<Fd> descriptors);
  void admit_guest(Server::Id client, int order, bool is_on_terminal);
  Description describe() const;
  void change(Server::Id client, const Request& request);
  void confirm(Server::Id client, const Request& request, bool was_needed);
  Server::Source events(bool follows);
  Server::Source questions() const;

  Guests& guests_;
  const Lender& lender_;
  net::RelayService* const relay_;
  observe::GuestObserver* observer_ = nullptr;
  const run::Outside* outside_ = nullptr;
  const Policy* policy_ = nullptr;
  const Target* target_ = nullptr;
  const Plan* plan_ = nullptr;
  run::Warn warn_;
  const timespec started_ = observe::time_now();
  bool hears_denials_ = false;
  bool has_ended_ = false;
  Journal journal_;
  observe::LoggedEvents logged_{journal_};
  StatusWriter status_{lender_};
  std::map<std::string, uint64_t> questions_;  // each with the number that it had when it arose
  uint64_t questions_asked_ = 0;
  Poller poller_;
  std::optional<Server> server_;
  std::optional<Paths> paths_;
};

}  // namespace sbx::control
