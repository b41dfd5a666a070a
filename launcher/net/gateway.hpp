// Attends a sandbox that has an allowlist or published ports. It starts the relay only once there is work for it.
#pragma once

#include "net/broker.hpp"
#include "net/event.hpp"
#include "spawn/attendant.hpp"

namespace sbx::net {

class Gateway : public Attendant {
 public:
  // Binds the published ports, or throws.
  Gateway(const RelayPlan& plan, Report report);

  Status begin_inside() override;
  int inside_fd() const override { return keepers_end_.get(); }
  void serve_inside() override;

  void begin() override;
  int fd() const override { return control_.valid() ? control_.get() : knocks_.get(); }
  void serve() override;
  void finish() override;

 private:
  void start_relay();

  const RelayPlan& plan_;
  Report report_;
  std::vector<Door> doors_;
  std::vector<Door> published_;
  Fd keepers_end_;
  Fd relays_end_;
  Fd knocks_;  // readable when any listener is
  Fd control_;
  pid_t relay_ = 0;
};

}  // namespace sbx::net
