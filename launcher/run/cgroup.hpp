// The cgroup of one sandbox. The init stays outside, so that it is neither counted nor killed, and can remove it.
//
// There are two directories. The limits are on the inner one, where runtimes look for them. The outer one uses the
// controllers, which keeps anybody from disabling them, and is locked for as long as its owner lives.
#pragma once

#include "run/cgroup_parent.hpp"
#include "run/service.hpp"

namespace sbx::run {

class Cgroup : public Service {
 public:
  // Makes it, and removes those that killed launches have left.
  explicit Cgroup(const CgroupPlan& plan);
  ~Cgroup() override { remove(); }

  bool open(const Plan& /*plan*/) override { return true; }
  Status begin_inside(const Inside& inside) override;
  int cgroup_members() const override { return members_.get(); }
  std::vector<int> kept_inside() const override;
  void kill_inside() override;
  void account(Outcome& outcome) override;
  bool outlasts_program() const override { return true; }
  void end_inside() override { remove(); }
  bool may_warn() const override { return plan_.limits.contains(Limit::memory); }

 private:
  void sweep() const;
  Status make();
  Status set_limits();
  void remove();

  const CgroupPlan plan_;
  const CgroupParent parent_;
  Warn warn_;
  std::string name_;
  Fd outer_;
  Fd inner_;
  // Open from the start, because Landlock does not keep the program from changing their modes.
  Fd members_;
  Fd killer_;
  Fd cpu_use_;
  Fd memory_peak_;
  Fd memory_events_;
};

}  // namespace sbx::run
