#pragma once

#include <list>
#include <memory>
#include <string>
#include <vector>

#include "base/status.hpp"
#include "confine/stage_two.hpp"
#include "plan/process_plan.hpp"

namespace sbx::child {

// The arguments of execve. Its memory is reserved before the clone; the descriptor numbers that stage 2 needs are
// known, and filled in, only after.
class ExecImage {
 public:
  ExecImage(const ProcessPlan& plan, const Invocation& invocation);

  // The injector has a path, the handoff's descriptor, or both.
  Status hand_off(const char* path, const stage_two::Handoff& handoff, std::span<const sock_filter> filter);

  // Variables in which a process manager names the launcher have to name the program.
  void fill_in_own_pid();

  // Returns only on failure.
  Status exec(uint64_t cookie) const;

 private:
  const ProcessPlan& plan_;
  std::vector<char*> arguments_;
  std::optional<Environment> with_serving_;
  std::vector<char*> environment_;
  std::string preloads_;
  size_t own_preload_at_ = 0;
  std::unique_ptr<char[]> policy_;
  std::list<std::string> pid_variables_;  // with room for any pid
};

}  // namespace sbx::child
