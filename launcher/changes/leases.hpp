// Gives a run the slots of its kept overlays, and holds their locks for as long as any process uses them.
#pragma once

#include "changes/store.hpp"
#include "run/service.hpp"

namespace sbx::changes {

class Leases : public run::Service {
 public:
  ~Leases() override;

  Needs offers() const override { return Need::store; }
  void prepare(const Policy& policy, Target& target, const run::Warn& warn) override;
  void before_start() override { is_refused_ = false; }
  bool open(const Plan& plan) override;

  Status begin_inside(const run::Inside& inside) override;
  std::vector<int> kept_inside() const override;
  bool outlasts_program() const override { return true; }
  void end_inside() override;
  void begin() override;

  const std::vector<Lease>& all() const { return leases_; }

 private:
  std::vector<Lease> leases_;
  bool is_rehearsal_ = false;
  bool is_refused_ = true;  // until there is an attempt to start
  bool own_pids_ = false;
};

}  // namespace sbx::changes
