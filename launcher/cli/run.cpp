#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "supervise/session.hpp"
#include "util/error.hpp"

namespace sbx::cli {

int run_command(const Arguments& arguments) {
  require_policy(arguments);
  const Policy policy = arguments.policy();
  if (arguments.operands().empty()) fail("no command was given; put it after the options");
  supervise::run_session(policy,
                         {{arguments.operands(), Environment::of_this_process()}, print_warning, own_arguments()});
}

}  // namespace sbx::cli
