#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "container/backend.hpp"
#include "plan/description.hpp"
#include "policy/keys.hpp"
#include "policy/loader.hpp"
#include "spawn/trial.hpp"

namespace sbx::cli {
namespace {

Policy policy_to_describe(const Arguments& arguments) {
  if (arguments.operands().empty() && !arguments.gives_policy()) {
    fail("describe needs a policy: a profile's name, a file or options");
  }
  Policy policy;
  for (const std::string& name : arguments.operands()) {
    PolicyLoader loader(policy);
    PolicyLoader::names_a_file(name) ? loader.merge_file(name) : loader.merge_profile(name);
  }
  return arguments.policy(std::move(policy));
}

}  // namespace

int describe_command(const Arguments& arguments) {
  const Policy policy = policy_to_describe(arguments);
  if (!arguments.has("--json") && container::is_chosen(policy)) return print_raw(container::describe(policy)), 0;
  const Host host = arguments.has("--json") ? inspect_host() : probe_host();
  const Plan plan = make_plan(policy, host);
  for (const std::string& warning : plan.warnings) print_warning(warning);
  print_raw(arguments.has("--json") ? json::write(to_json(policy)) : describe(policy, host, plan));
  return 0;
}

}  // namespace sbx::cli
