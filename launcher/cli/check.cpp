#include <algorithm>

#include "api/services.hpp"
#include "cli/asking.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "container/backend.hpp"
#include "host/local.hpp"
#include "plan/advice.hpp"
#include "policy/expect_key.hpp"
#include "policy/loader.hpp"
#include "policy/profiles.hpp"
#include "run/forecast.hpp"
#include "util/files.hpp"
#include "util/strings.hpp"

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
  Review review{forecast.refusal() ? findings.warnings : findings.settle(policy.best_effort)};
  const auto refuse = [&](std::string_view why) {
    review.remarks.push_back(text_of("a launch here is refused: {}", why));
    review.is_refused = true;
  };
  for (const UnenforcedRule& rule : findings.unenforced) {
    if (!policy.best_effort || !rule.is_excusable) refuse(rule.with_remedy());
  }
  for (const Error& obstacle : forecast.obstacles()) refuse(obstacle.what());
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

Policy policy_to_check(const std::string& name) {
  Policy policy;
  PolicyLoader loader(policy);
  const auto profiles = link_status_of(name) ? std::vector<Profile>() : all_profiles();
  const auto profile = std::ranges::find(profiles, name, &Profile::name);
  profile != profiles.end() ? loader.merge_profile(name) : loader.merge_file(name);
  if (profile == profiles.end() || !profile->file.empty()) return policy;
  // No other policy gets what a built-in profile expects.
  const std::string label = "profile " + name;
  const json::Value document = json::parse(builtin_profile(name).value(), label);
  Reader reader(label, PathExpander(this_machine()));
  if (const json::Value* const expected = document.find("expect")) read_expect(reader, *expected, policy);
  return policy;
}

// Returns how many fail.
size_t try_expectations(const Policy& policy) {
  if (policy.expected.empty()) return 0;
  const Asking asking(policy);
  size_t failed = 0;
  for (const auto& [question, expected] : policy.expected) {
    const std::string start = text_of("{}: expected to {} {}", expected.origin.label,
                                      expected.is_allowed ? "allow" : "deny", question.text());
    if (expected.lacks_variable) {
      ++failed;
      print_line(start + ", but a variable in it is not set");
    } else if (question.is_about_file() && question.subject.find('*') != std::string::npos &&
               !link_status_of(question.subject)) {
      ++failed;
      print_line(start + ", but a question is about one file, and takes no pattern");
    } else if (const query::Answer answer = asking.ask(question);
               answer.is_allowed != expected.is_allowed || answer.is_up_to_program) {
      ++failed;
      const std::string cure = cure_in(answer);
      print_line(text_of("{}, but {}{}{}", start, answer.rule, cure.empty() ? "" : "; ", cure));
    }
  }
  return failed;
}

// A file may be meant for another host, so what this one cannot enforce does not fail it. Returns whether all that it
// expects holds.
bool check_file(const std::string& file) {
  const Policy policy = policy_to_check(file);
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
  const std::string expectations = counted(policy.expected.size(), "expectation");
  if (const size_t failed = try_expectations(policy); failed > 0) {
    print_line(text_of("{}: {} of {} failed", file, failed, expectations));
    return false;
  }
  print_line(text_of("{}: ok{}{}", file, policy.expected.empty() ? "" : text_of(" ({} met)", expectations),
                     review.is_refused ? ", but this host would refuse it" : ""));
  return true;
}

}  // namespace

int check_command(const Arguments& arguments) {
  if (arguments.operands().empty()) fail("check needs a policy file");
  int status = 0;
  for (const std::string& file : arguments.operands()) {
    try {
      if (!check_file(file)) status = std::max(status, 1);
    } catch (const Error& error) {
      print_error(error.what());
      status = kExitRefused;
    }
  }
  return status;
}

}  // namespace sbx::cli
