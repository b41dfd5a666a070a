#include <algorithm>

#include "cli/launch.hpp"
#include "container/backend.hpp"
#include "host/local.hpp"
#include "policy/ways.hpp"
#include "policy/words.hpp"
#include "util/error.hpp"

namespace sbx::cli {

int run_command(const Arguments& arguments) {
  if (!arguments.has("--ask")) require_policy(arguments);
  Policy policy = arguments.policy();
  if (arguments.operands().empty()) fail("no command was given; put it after the options");
  // Only for a launch that works on a project, so that no other pays for looking.
  if (!policy.projects.empty() || needs_of(policy).has(Need::store))
    hint_at_pending_changes(policy, working_directory());
  if (container::is_chosen(policy)) {
    if (const auto flag = first_watching_flag(arguments)) fail("{} needs the native backend", *flag);
    container::launch(policy, arguments.operands(), print_warning);
  }
  try {
    launch(std::move(policy), arguments.operands(), arguments);
  } catch (const Error& error) {
    // As in: -p stdio rpath cat
    const std::string& name = arguments.operands()[0];
    if (error.exit_status() != kExitNotFound || std::ranges::count(promise_names(kAllPromises), name) == 0) throw;
    throw Error(text_of("{}; if you mean the promise, write -p {}", error.what(), name), error.cause(), kExitNotFound);
  }
}

}  // namespace sbx::cli
