#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "kernel/fd.hpp"

namespace sbx::testing {

struct Outcome {
  std::string command;
  int status = 0;   // the exit status, or minus the signal
  std::string out;  // without the final newline
  std::string err;
};
std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);

struct Invocation {
  std::vector<std::string> arguments;
  std::vector<std::string> environment;
  std::string directory = "/";
  std::optional<uid_t> user;  // also the group
  std::string terminal;       // if set, it is the controlling terminal and all three streams
};

// A child in a session of its own. Whatever is left of its process group ends with this object.
class Process {
 public:
  explicit Process(const Invocation& invocation);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  void signal(int number) const;

  // Collects the output until the child has ended. Throws if that takes unreasonably long.
  Outcome finish();

 private:
  std::string command_;
  pid_t pid_ = 0;
  Fd out_;
  Fd err_;
};

// Polls until the condition holds, or gives up. The deadline only keeps a broken test from hanging.
bool eventually(const std::function<bool()>& condition);

}  // namespace sbx::testing
