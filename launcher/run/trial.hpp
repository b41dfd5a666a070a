// Asks a real sandbox about a file, and changes nothing.
#pragma once

#include "run/run.hpp"

namespace sbx::run {

// 0 if it works, or the errno that denies it. Nothing if there is no harmless way to try it here. `plan` describes the
// policy on this host. To ask about creating, name a file that does not exist.
std::optional<int> try_question(const Question& question, const Policy& policy, const Plan& plan, Services services);

}  // namespace sbx::run
