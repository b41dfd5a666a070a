// A process that stays behind in the first program's Landlock domain, so that further programs can be born there. A
// domain cannot be entered later, and programs in separate ones cannot reach each other.
//
// Every supervised launch pays for it, so it shares the init's memory instead of copying it. The programs can kill it,
// but not inspect it, as that memory is not dumpable. It has none of the init's descriptors.
#pragma once

#include <functional>

#include "child/process_setup.hpp"

namespace sbx::run {

class Zygote {
 public:
  // What a new process has. It is a child of the init, with a copy of its memory and all signals blocked.
  struct Heritage {
    int second_ruleset;
    int cgroup;
    Fd passed;
  };
  using Job = std::function<void(Heritage&)>;

  // In the init, before the first program is cloned.
  Status prepare(const ProcessPlan& plan, child::Ties& ties);
  // In that program's process, between the halves of its setup. It allocates nothing.
  void split_off(int second_ruleset, child::Ties& ties);
  // In the init again. Closes the other.
  int keep_own_end();

  // Runs `job` in a new process, which exits if it returns. Throws if there can be none.
  pid_t start(int passed, const Job& job);

  // Whether a further process would use up some of the sandbox's limits.
  bool is_limited() const { return is_counted_ || cgroup_ >= 0; }
  pid_t pid() const { return pid_; }
  // For each child of the init, before it is reaped.
  void note_end_of(pid_t child);
  void dismiss();

 private:
  // ASan does not know their stack, and would say so on the program's standard error.
  [[gnu::no_sanitize_address]] static int enter(void* self);
  [[noreturn, gnu::no_sanitize_address]] void serve();

  Fd own_end_;
  Fd its_end_;
  pid_t init_ = 0;
  pid_t program_ = 0;
  pid_t pid_ = 0;
  // Numbers in its own table of descriptors.
  int socket_ = -1;
  int second_ruleset_ = -1;
  int cgroup_ = -1;

  bool is_counted_ = false;  // by a limit on processes, which has room for it
  const char* why_not_ = "its helper could not be started";
  const Job* job_ = nullptr;
};

}  // namespace sbx::run
