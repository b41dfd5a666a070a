// A plan in a child of this process, which may be large and have many threads.
#pragma once

#include <functional>

#include "kernel/fd.hpp"
#include "run/failure.hpp"
#include "run/outcome.hpp"

namespace sbx::run {

struct Child {
  pid_t pid = 0;
  Fd pidfd;
};

// Returns once the program runs, and fills in `started`. A child that fails has been reaped.
std::optional<StartFailure> start_in_child(const Plan& plan, const Invocation& invocation, const Target& target,
                                           Child& started);

// The child enters the sandbox, with its standard streams on /dev/null. Then it runs the plan's program if there is
// one, and else exits with the result of `check`, which must not allocate. Returns once it has ended.
std::optional<StartFailure> try_in_child(const Plan& plan, const std::function<int()>& check, Outcome& outcome);

// Reaps a child, and returns what waitpid would report.
int wait_for(int pidfd, rusage* counted = nullptr);

}  // namespace sbx::run
