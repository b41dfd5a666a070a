#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "spawn/failure.hpp"
#include "spawn/in_place.hpp"
#include "spawn/prepare.hpp"

namespace sbx::cli {

int run_command(const Arguments& arguments) {
  if (!arguments.gives_policy()) {
    fail("no policy was given; use --policy FILE, --profile NAME or flags such as -p and -v (see --help)");
  }
  const Policy policy = arguments.policy();
  if (arguments.operands().empty()) fail("no command was given; put it after the options");

  Host host = inspect_host();
  for (bool first_attempt = true;; first_attempt = false) {
    const Plan plan = prepare_plan(policy, host, arguments.operands());
    if (first_attempt) {
      for (const std::string& warning : plan.warnings) print_warning(warning);
    }
    create_granted_directories(plan);
    const child::Failure failure = exec_in_place(plan);
    if (failure.phase != child::Failure::Phase::create_namespaces) throw error_for(failure);
    // Nothing has changed yet, and a plan without namespaces may do, or can name the rules that need them.
    host.no_namespaces = lack_of_namespaces(failure);
  }
}

}  // namespace sbx::cli
