#include "api/services.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "container/backend.hpp"
#include "host/local.hpp"
#include "plan/advice.hpp"
#include "policy/loader.hpp"
#include "run/forecast.hpp"

namespace sbx::cli {
namespace {

// What this host makes of a valid policy.
struct Review {
  std::vector<std::string> remarks;
  bool is_refused = false;
};

Review review_natively(const Policy& policy) {
  const run::Forecast forecast = run::forecast(policy, Way::command, api::services_for(policy));
  const Findings& findings = forecast.plan.findings();
  if (!forecast.refusal()) return {findings.settle(policy.best_effort)};
  Review review{findings.warnings, true};
  const auto refuse = [&](std::string_view why) {
    review.remarks.push_back(text_of("a launch here is refused: {}", why));
  };
  for (const UnenforcedRule& rule : findings.unenforced) {
    if (!policy.best_effort || !rule.is_excusable) refuse(rule.with_remedy());
  }
  if (forecast.obstacle) refuse(forecast.obstacle->what());
  return review;
}

Review review_in_a_container(const Policy& policy) {
  make_plan(policy, inspect_host(), {.purpose = Purpose::description});  // for the mistakes
  Review review;
  try {
    container::describe(policy, [&](std::string_view warning) { review.remarks.emplace_back(warning); });
  } catch (const Error& error) {
    review.remarks.push_back(text_of("a launch here is refused: {}", error.what()));
    review.is_refused = true;
  }
  return review;
}

// A file may be meant for another host, so what this one cannot enforce does not fail it.
void check_file(const std::string& file) {
  Policy policy;
  PolicyLoader(policy).merge_file(file);
  const auto named = [&](const std::string& message) {
    return message.starts_with(file) ? message : file + ": " + message;
  };
  Review review;
  // The last error that a file can hold, a missing path, only shows when it is planned.
  try {
    review = container::is_chosen(policy) ? review_in_a_container(policy) : review_natively(policy);
  } catch (const Error& error) {
    throw Error(named(error.what()));
  }
  for (const std::string& advice : rules_that_cancel(policy, this_machine())) print_warning(named(advice));
  for (const std::string& remark : review.remarks) print_warning(named(remark));
  print_line(file + (review.is_refused ? ": ok, but this host would refuse it" : ": ok"));
}

}  // namespace

int check_command(const Arguments& arguments) {
  if (arguments.operands().empty()) fail("check needs a policy file");
  int status = 0;
  for (const std::string& file : arguments.operands()) {
    try {
      check_file(file);
    } catch (const Error& error) {
      print_error(error.what());
      status = kExitRefused;
    }
  }
  return status;
}

}  // namespace sbx::cli
