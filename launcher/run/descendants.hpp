#pragma once

namespace sbx::run {

// Kills and reaps every descendant of the caller, which is a subreaper. `proc` is an open /proc of its pid namespace.
void end_descendants(int proc);

// The same for pid 1.
void end_namespace();

}  // namespace sbx::run
