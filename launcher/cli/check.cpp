#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "plan/advice.hpp"
#include "policy/loader.hpp"

namespace sbx::cli {
namespace {

void check_file(const std::string& file) {
  Policy policy;
  PolicyLoader(policy).merge_file(file);
  // The last error that a file can hold, a missing path, only shows when it is planned.
  const auto named = [&](const std::string& message) {
    return message.starts_with(file) ? message : file + ": " + message;
  };
  try {
    make_plan(policy, inspect_host());
  } catch (const Error& error) {
    throw Error(named(error.what()));
  }
  for (const std::string& advice : rules_that_cancel(policy)) print_warning(named(advice));
  print_line(file + ": ok");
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
