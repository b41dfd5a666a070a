// One connection that the relay has handed over. If its host's TLS is not opened, only the name that the client
// presents is checked, and then the relay has it back; plain HTTP stays here, since each request can name another.
#pragma once

#include "http/exchange.hpp"
#include "net/handover.hpp"
#include "net/reactor.hpp"

namespace sbx::http {

// What sessions share.
struct Surroundings {
  net::Reactor& reactor;
  const TrafficRules& rules;
  Tls& tls;
  Vault& vault;
  net::Report report;
};

class Session : public net::Task {
 public:
  // The descriptors are those of a handover.
  Session(Surroundings& around, net::Handover handover, std::span<Fd, 3> descriptors);
  ~Session() override;

  bool advance(Id self) override;

 private:
  bool work(Id self);
  bool greet(Id self);
  bool take_over(bool has_tls);
  bool pass_on() const;
  bool turn_away(std::string_view why) const;
  bool is_late(Id self, bool is_in_a_hurry, std::chrono::milliseconds patience);
  void explain_handshake() const;

  Surroundings& around_;
  const Judge judge_;
  const std::optional<std::string> forwards_;
  Stream client_;
  Stream server_;
  Fd lifeline_;
  bool is_watched_ = false;
  bool is_flushed_ = false;
  std::optional<Exchange> exchange_;
  std::optional<net::Clock::time_point> deadline_;
  net::Clock::time_point alarm_;
};

}  // namespace sbx::http
