#include "api/services.hpp"
#include "cli/box.hpp"
#include "cli/output.hpp"
#include "container/backend.hpp"
#include "policy/keys.hpp"
#include "policy/loader.hpp"
#include "query/description.hpp"
#include "run/forecast.hpp"

namespace sbx::cli {
namespace {

Policy policy_to_describe(const Arguments& arguments) {
  if (chosen_box(arguments)) {
    reject_operands(arguments);
    return policy_of_chosen_box(arguments);
  }
  if (arguments.operands().empty() && !arguments.gives_policy()) {
    fail("describe needs a policy: a profile's name, a file, options, or -s and a box's name");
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
  if (arguments.has("--json")) {
    const Plan plan = make_plan(policy, inspect_host(), {.purpose = Purpose::description});
    for (const std::string& warning : plan.findings().warnings) print_warning(warning);
    print_raw(json::write(to_json(policy)));
  } else if (container::is_chosen(policy)) {
    print_raw(container::describe(policy, print_warning));
  } else {
    const run::Forecast forecast = run::forecast(policy, Way::command, api::services_for(policy));
    for (const std::string& warning : forecast.plan.findings().warnings) print_warning(warning);
    print_raw(query::describe(policy, forecast.host, forecast.plan, forecast.obstacles()));
  }
  return 0;
}

}  // namespace sbx::cli
