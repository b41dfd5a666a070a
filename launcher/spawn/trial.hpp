// Tries a plan in a child that is thrown away.
#pragma once

#include <functional>
#include <optional>

#include "child/launch.hpp"
#include "host/host.hpp"

namespace sbx {

struct TrialResult {
  child::Failure failure;  // of setting up
  int exit_status = 0;     // of the check, or of the plan's program; 128 + N after signal N
};

// The child enters the sandbox, with its standard streams on /dev/null. Then it runs the plan's program if there is
// one, and else `check`, which must not allocate.
TrialResult run_trial(const Plan& plan, const std::function<int()>& check);

// Goes through with a mount and a network namespace, because some hosts let unshare succeed and fail what follows.
std::optional<MissingFeature> probe_namespaces(const Host& host);

// A host of which nothing is merely assumed.
Host probe_host();

}  // namespace sbx
