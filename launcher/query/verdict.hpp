// The rule table's answer to one call, worked out as the filter would.
#pragma once

#include <optional>

#include "query/questions.hpp"

namespace sbx::query {

// kAllow, kViolation or an errno.
uint8_t outcome_of(const seccomp::Selection& selection, const Syscall& call, const seccomp::Identity& self);

// Whether no guard and no promise has a word on it, so that allowing it by name lifts nothing.
bool is_plain_call(kernel::SyscallId call);

// Whether there are any arguments with which it is allowed.
bool can_succeed(const seccomp::Selection& selection, kernel::SyscallId call);

// Two calls with the same signature get the same outcome under every policy.
std::string signature_of(const Syscall& call, const seccomp::Identity& self);

// The fewest promises that suffice, the narrow ones first. Nothing if none would.
std::optional<Promises> fewest_promises(const std::function<bool(Promises)>& suffice);

// The same for one call, on top of those that the selection has.
std::optional<Promises> promises_that_allow(const seccomp::Selection& selection, const Syscall& call,
                                            const seccomp::Identity& self, Promises among = kAllPromises);

}  // namespace sbx::query
