// A library's caller cannot be the supervisor itself, so a child of it is, and stands in for the program.
#pragma once

#include "run/channel.hpp"
#include "run/in_child.hpp"
#include "run/service.hpp"

namespace sbx::run {

// Runs in the child, whose descriptors are the program's by then. It reports `started` to the caller through the
// channel, and exits as the program did. `title` is the memory of the caller's arguments.
using Supervise = std::function<void(const Channel& to_caller, std::span<char> title)>;

// Returns once the program runs, and throws what the child threw. In the child, `target` is adjusted to it.
Child start_detached_supervisor(Target& target, const Supervise& supervise, const Warn& warn);

}  // namespace sbx::run
