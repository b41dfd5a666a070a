// Under the kill penalty the kernel tells nobody which call it was. So for a report, this does the killing in its
// place.
//
// A signal can take a call back before anybody has received it, and the program would live. The kernel shows that only
// to a process that is waiting to receive, so a helper does nothing else.
#pragma once

#include "observe/listener.hpp"
#include "run/service.hpp"

namespace sbx::observe {

class Sentry : public run::Service {
 public:
  ~Sentry() override { dismiss(); }

  void prepare(const Policy& policy, Target& target, const run::Warn& warn) override;
  bool open(const Plan& plan) override;
  int programs_socket() const override { return programs_end_.get(); }

  void begin() override;
  int fd() const override { return helper_has_ended_ ? -1 : helper_.get(); }
  void serve() override { helper_has_ended_ = true; }
  bool ends_sandbox() const override { return helper_has_ended_ && !listener_->has_ended(); }
  void finish(run::Outcome& outcome) override;

 private:
  void dismiss();

  const Plan* plan_ = nullptr;
  Fd own_end_;
  Fd programs_end_;
  std::optional<Listener> listener_;
  Fd helper_;  // its pidfd
  bool helper_has_ended_ = false;
};

// Adds one, if the policy kills and calls can be diverted here. Otherwise the kernel kills, and the call has no name.
void name_violations(const Policy& policy, run::Services& services);

}  // namespace sbx::observe
