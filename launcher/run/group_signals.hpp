// The supervisor, the init and the program share a process group, so a signal to the group reaches the program by
// itself. The init gets it too, and so can tell it from one that was sent to the supervisor alone and has to be passed
// on.
#pragma once

#include <array>
#include <csignal>
#include <cstdint>
#include <utility>

namespace sbx::run {

// Remembers the signals that the init got itself, until the supervisor has had the chance to report the same ones.
class GroupSignals {
 public:
  void note(uint32_t signal) { ++recent_.at(signal); }

  // The program has missed this one, so the supervisor's has to be passed on.
  void forget(int signal) { recent_.at(static_cast<size_t>(signal)) = 0; }

  // Whether this signal of the supervisor's was one of the group's.
  bool take(int signal) {
    for (Counts* counts : {&pinged_, &recent_}) {
      unsigned& count = counts->at(static_cast<size_t>(signal));
      if (count == 0) continue;
      // Ordinary signals merge while they are pending, so their number says nothing.
      if (signal >= kFirstQueuedSignal) --count;
      return true;
    }
    return false;
  }

  // Whether a ping is due. What was noted before it is forgotten at its answer.
  bool begin_ping() {
    if (awaits_pong_ || recent_ == Counts{}) return false;
    awaits_pong_ = true;
    pinged_ = std::exchange(recent_, {});
    return true;
  }

  void end_ping() {
    pinged_ = {};
    awaits_pong_ = false;
  }

 private:
  static constexpr int kFirstQueuedSignal = 32;
  using Counts = std::array<unsigned, NSIG>;

  Counts recent_{};
  Counts pinged_{};
  bool awaits_pong_ = false;
};

}  // namespace sbx::run
