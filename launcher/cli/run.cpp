#include "cli/launch.hpp"
#include "container/backend.hpp"
#include "host/local.hpp"
#include "policy/ways.hpp"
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
  launch(std::move(policy), arguments.operands(), arguments);
}

}  // namespace sbx::cli
