// Runs a plan that needs a parent, and stands in for the program towards the outside.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "child/launch.hpp"
#include "spawn/attendant.hpp"

namespace sbx::supervise {

struct Supervision {
  std::span<const int> held;  // locks, which must last as long as any process of the sandbox
  std::span<char> title;      // the memory of this process's arguments, if it may be overwritten in a child
  std::function<void()> on_start;
  bool has_more_to_say = false;  // keeps standard error open
  std::vector<Attendant*> attendants;
};

struct Ending {
  child::Failure failure;  // if it never started
  int wait_status = 0;
  bool timed_out = false;
};

// Descriptors 0 to 2 must be open. Once the program runs, this process closes its standard input and output.
Ending run_supervised(const Plan& plan, const Supervision& supervision);

// Ends this process with the same status or signal.
[[noreturn]] void end_likewise(const Ending& ending);

// Fills closed standard streams with placeholders that vanish at exec, so that nothing else gets their numbers.
void occupy_standard_streams();

}  // namespace sbx::supervise
