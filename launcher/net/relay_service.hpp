// Attends a sandbox that has an allowlist or published ports. It starts the relay only once there is work for it.
#pragma once

#include "net/broker.hpp"
#include "net/event.hpp"
#include "spawn/attendant.hpp"

namespace sbx::net {

class RelayService : public Attendant {
 public:
  // Binds the published ports, or throws.
  RelayService(const RelayPlan& plan, Report report);

  Status begin_inside() override;
  int inside_fd() const override { return keepers_end_.get(); }
  void serve_inside() override;

  void begin() override;
  int fd() const override { return control_.valid() ? control_.get() : pending_.get(); }
  void serve() override;
  void finish() override;

 private:
  void start_relay();

  const RelayPlan& plan_;
  Report report_;
  std::vector<Listener> inside_;
  std::vector<Listener> published_;
  Fd keepers_end_;
  Fd relays_end_;
  Fd pending_;  // readable when any listener is
  Fd control_;
  pid_t relay_ = 0;
};

}  // namespace sbx::net
