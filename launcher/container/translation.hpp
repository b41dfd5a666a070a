// A policy in a container engine's terms.
#pragma once

#include <string>
#include <vector>

#include "container/engine.hpp"
#include "container/mounts.hpp"
#include "host/accounts.hpp"

namespace sbx::container {

struct Translation {
  std::vector<std::string> engine_options;
  std::vector<std::string> variables;         // options too, but a trial needs none of them
  std::vector<std::string> launcher_options;  // for the launcher inside, which applies the promises
  std::vector<std::string> sources;           // of the bind mounts
  Files files;
  std::optional<Account> account;  // if it is not the caller's
};

// Throws for a rule that a container cannot keep, whatever best_effort says.
Translation translate(const Policy& policy, const Engine& engine);

}  // namespace sbx::container
