// Receives the calls that the filter diverts, and gives each the answer that the filter would have given, from its
// registers alone. If no process holds the descriptor, the kernel fails every diverted call.
#pragma once

#include "kernel/fd.hpp"
#include "observe/call.hpp"
#include "plan/process_plan.hpp"
#include "run/outcome.hpp"
#include "util/shared.hpp"

namespace sbx::observe {

struct Notification {
  const Call& call;
  uint8_t outcome;  // by the policy
  bool is_refused;  // really: an audit lets most calls through
  const seccomp::Identity& self;
  bool loading;                    // stage 2 has not begun
  std::optional<int> serving_abi;  // if the process serves, the Landlock ABI with which it has narrowed
};

// A copy in a child of this process can take its place.
class Listener {
 public:
  // It has no say in the answer.
  using Witness = std::function<void(const Notification&)>;

  Listener(const ProcessPlan& plan, Fd fd, const seccomp::Identity& self);

  int fd() const { return fd_.get(); }
  // Whether the last process with the filter is gone.
  bool has_ended() const;

  // Waits for a call if there is none.
  void serve(const Witness& witness = {});
  // Returns once a signal has taken a violation back unseen, or no process is left. Nobody else may serve meanwhile.
  void serve_until_evaded();
  // For the call that another process may have died over.
  void serve_unanswered() { answer({}); }

  // How many calls no witness has seen since this was last asked.
  uint64_t take_unwitnessed() { return std::exchange(state_->unwitnessed, 0); }

  // Says so in the outcome, if the program was killed for a violation.
  void blame(run::Outcome& outcome) const;

 private:
  struct State {
    seccomp_notif notice;
    uint64_t unwitnessed;
    std::optional<kernel::SyscallId> fatal_call;  // the last; one of another ABI has no name here
    // Children inherit filters as they inherit the phase, so the count tells who serves.
    std::optional<uint64_t> filters_before_serving;
    bool serves_without_landlock;
    bool has_killed;
    bool had_to_kill;  // a process that would have caught or ignored SIGSYS is ended by SIGKILL instead
    bool was_evaded;
    bool loading;
  };

  void answer(const Witness& witness);
  int verdict_on(const Call& call, const Witness& witness);
  void note_serving(const Call& call);
  std::optional<int> serving_abi_of(const Call& call) const;
  uint8_t upheld_part_of(uint8_t outcome, const Call& call) const;
  void kill_for_violation(const Call& call);

  const ProcessPlan& plan_;
  Fd fd_;
  seccomp::Identity self_;
  seccomp::Selection exact_;
  seccomp::Selection guards_;  // what an audit enforces
  Shared<State> state_ = make_shared_with_children<State>();
};

// False under a filter that forbids it. The program would then wait for ever for its first answer.
bool may_receive_calls();

// From the program's process, unless that fails before it has its filter.
void receive_listener(const ProcessPlan& plan, const Fd& socket, std::optional<Listener>& listener);

}  // namespace sbx::observe
