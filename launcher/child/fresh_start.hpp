// What a new child sheds first.
#pragma once

#include <cstdint>
#include <span>

#include "base/status.hpp"
#include "plan/target.hpp"

namespace sbx::child {

// Gives each descriptor its new number, and lets it outlast exec. It overwrites `from`.
Status redirect(std::span<Redirection> redirections);

// Points the standard streams at /dev/null.
void silence_streams();

// No handler of the caller's may run in the child, so every signal is blocked until this has run.
void reset_signals();
// Its two halves.
void reset_signal_actions();
void unblock_signals();

// Blocks every signal on this thread for a while.
class SignalsBlocked {
 public:
  SignalsBlocked();
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked();

 private:
  uint64_t previous_ = 0;
};

}  // namespace sbx::child
