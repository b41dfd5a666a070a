// The rule table's answer to one call, worked out as the filter would.
#pragma once

#include <optional>

#include "query/questions.hpp"
#include "seccomp/filter.hpp"

namespace sbx::query {

// kAllow, kViolation or an errno.
uint8_t outcome_of(const seccomp::Selection& selection, const Syscall& call, const seccomp::Identity& self);

// Two calls with the same signature get the same outcome under every policy.
std::string signature_of(const Syscall& call, const seccomp::Identity& self);

// The fewest further promises that allow it, the narrow ones first. Nothing if none would.
std::optional<Promises> promises_that_allow(const seccomp::Selection& selection, const Syscall& call,
                                            const seccomp::Identity& self);

}  // namespace sbx::query
