// Times contestants in turn, so that whatever else the machine does hits them all alike.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace sbx::bench {

struct Contestant {
  std::string name;
  std::function<void()> run;
  std::function<void()> prepare = [] {};  // before each run, and not timed
};

// Runs a command, split at spaces, with its output discarded. Throws if it ends otherwise than expected.
std::function<void()> command(const std::string& line, int expected = 0);

// Prints each one's median, and its ratio to the first one's.
void race(const std::string& title, int rounds, const std::vector<Contestant>& contestants);

// In KiB. It is at least what this process has.
long peak_memory_of(const std::string& line);

bool is_installed(const std::string& program);

}  // namespace sbx::bench
