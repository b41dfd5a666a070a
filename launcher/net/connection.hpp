// One connection through the relay: it finds the other end, and then pumps both ways.
#pragma once

#include "net/event.hpp"
#include "net/lookups.hpp"
#include "net/pump.hpp"
#include "net/reactor.hpp"
#include "plan/sandbox_plan.hpp"

namespace sbx::net {

struct Destination {
  enum class Kind : uint8_t {
    written,   // a name or an address that the policy lists
    wildcard,  // a name that matched one: it reaches only public addresses
    host_loopback,
    sandbox_loopback,  // a published port
  };

  Kind kind;
  std::string host;
  uint16_t port = 0;
};

// What connections share.
struct RelayContext {
  Reactor& reactor;
  Lookups& lookups;
  const RelayPlan& plan;
  int broker;
  Report report;
  SparePipes spares;
  size_t connections = 0;
  size_t unflushed = 0;  // those through which the sandbox's bytes may still have to go
};

class Connection : public Task {
 public:
  Connection(RelayContext& context, Fd client, Destination destination);
  ~Connection() override;

  bool advance(Id self) override;

 private:
  enum class Stage : uint8_t { finding, dialling, asking_proxy, pumping, failed };

  Stage find(Id self);
  Stage dial_next(Id self);
  Stage check_dial(Id self);
  Stage read_proxy_reply();
  Stage begin_pumping() const;
  Stage give_up_on_proxy(std::string_view reason) const;
  bool pump(Id self);
  void note_flushed();

  RelayContext& context_;
  const Destination destination_;
  const bool through_proxy_;
  Stage stage_ = Stage::finding;
  Addresses untried_;
  Clock::time_point deadline_;
  Fd client_;
  Fd server_;
  Pump to_server_;
  Pump to_client_;
  bool flushed_ = false;
};

}  // namespace sbx::net
