// All that passes between a kept overlay and the host without `changes apply`: logins, transcripts, and the host's
// changes to filtered files. It also says what has stayed behind.
#pragma once

#include "changes/leases.hpp"
#include "changes/login.hpp"
#include "run/window.hpp"

namespace sbx::changes {

class Sharing : public run::Service {
 public:
  explicit Sharing(const Leases& leases) : leases_(leases.all()) {}

  void prepare(const Policy& policy, Target& target, const run::Warn& warn) override;
  bool open(const Plan& plan) override;
  Status begin_inside(const run::Inside& /*inside*/) override { return window_.begin_inside(); }
  void begin() override { window_.begin(); }
  int fd() const override { return window_.fd(); }
  void serve() override;
  void finish(run::Outcome& outcome) override;
  bool may_warn() const override { return true; }

 private:
  void exchange_logins();
  bool names_other_account(const Login& login) const;
  void name_stranded_work() const;

  const std::vector<Lease>& leases_;
  const Policy* policy_ = nullptr;
  const run::Warn* warn_ = nullptr;
  const SandboxPlan* sandbox_ = nullptr;
  bool is_rehearsal_ = false;
  timespec start_{};
  std::vector<std::pair<SharedLogin, std::string>> logins_;  // each with its path in the window's directory
  run::Window window_;
};

}  // namespace sbx::changes
