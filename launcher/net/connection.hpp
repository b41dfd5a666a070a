// One connection through the relay: it finds the other end, and then pumps both ways.
#pragma once

#include "net/allowlist.hpp"
#include "net/event.hpp"
#include "net/lookups.hpp"
#include "net/pump.hpp"
#include "net/reactor.hpp"
#include "plan/sandbox_plan.hpp"

namespace sbx::net {

// What connections share.
struct RelayContext {
  Reactor& reactor;
  Lookups& lookups;
  const RelayPlan& plan;
  const Allowlist& allowlist;
  int broker;
  int http;  // negative if there is no sbx-http
  Report report;
  SparePipes spares;
  size_t connections = 0;
  size_t unflushed = 0;                   // those through which the sandbox's bytes may still have to go
  std::map<std::string, size_t> waiting;  // for an answer, by entry
};

class Connection : public Task {
 public:
  Connection(RelayContext& context, Fd client, Destination destination);
  ~Connection() override;

  bool advance(Id self) override;
  bool is_wanted() const override { return context_.allowlist.still_allows(destination_); }

 private:
  enum class Stage : uint8_t {
    arriving,
    waiting,
    finding,
    dialling,
    asking_proxy,
    handing_over,
    being_checked,
    handed_over,
    pumping,
    failed,
    over
  };

  Stage arrive(Id self);
  Stage wait_for_answer();
  void stop_waiting();
  Stage refuse() const;
  Stage find(Id self);
  Stage dial_next(Id self);
  Stage check_dial(Id self);
  Stage read_proxy_reply(Id self);
  Stage begin_carrying() const;
  Stage hand_over(Id self);
  Stage await_verdict(Id self);
  Stage give_up_on_proxy(std::string_view reason) const;
  bool pump(Id self);
  void note_flushed();

  RelayContext& context_;
  Destination destination_;
  const Proxy* proxy_ = nullptr;
  bool forwards_ = false;  // the proxy has refused a tunnel, and may take plain requests
  IpAddress dialled_;
  Stage stage_ = Stage::arriving;
  Addresses untried_;
  Clock::time_point deadline_;
  Fd client_;
  Fd server_;
  Fd lifeline_;
  Pump to_server_;
  Pump to_client_;
  bool flushed_ = false;
};

}  // namespace sbx::net
