// From a policy and a command to a running program, in this process or under it.
#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "observe/observer.hpp"
#include "plan/plan.hpp"

namespace sbx::supervise {

struct Session {
  Target target;
  std::function<void(std::string_view)> warn;
  std::span<char> title;  // see Supervision
  std::function<void()> on_start;
  observe::Watcher* watcher = nullptr;
};

// This process becomes the program, or ends as the program does. It throws if the program cannot be started.
[[noreturn]] void run_session(Policy policy, Session session);

// False only if no plan for the policy is supervised.
bool may_need_supervisor(const Policy& policy);

}  // namespace sbx::supervise
