// The box commands that run a program in a box.
#include <unistd.h>

#include <algorithm>

#include "box/agents.hpp"
#include "box/policy.hpp"
#include "cli/box.hpp"
#include "cli/launch.hpp"
#include "cli/output.hpp"
#include "host/local.hpp"
#include "run/supervisor.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/path.hpp"
#include "util/quoting.hpp"
#include "util/strings.hpp"

namespace sbx::cli {
namespace {

[[noreturn]] void run_in(const box::Box& box, std::vector<std::string> command, const std::string& directory,
                         const Arguments& arguments) {
  // Only what exists can be hidden.
  for (const std::string& own : box::own_directories()) make_directories(own, S_IRWXU);
  Policy policy = box::policy_of(box);
  if (arguments.values_of("--cwd").empty()) policy.cwd = PathEntry{directory};
  for (const auto& [path, writable] : box.projects) {
    if (is_within(directory, path)) hint_at_pending_changes(policy, path);
    if (const auto problem = box::problem_with_grant(path)) print_warning(*problem + "; see `sbx-launch box doctor`");
  }
  run::occupy_standard_streams();
  const Fd in_use = box::lock_home(box.name, false);
  if (!in_use.valid()) fail("the box {} is being deleted", box.name);
  launch(std::move(policy), std::move(command), arguments);
}

bool is_granted(const box::Box& box, const std::string& path) {
  const auto holds = [&](const auto& grant) { return is_within(path, grant.first); };
  if (std::any_of(box.projects.begin(), box.projects.end(), holds)) return true;
  const auto all = box::grants_of(box);
  return std::any_of(all.begin(), all.end(), holds);
}

std::string home() { return home_directory().value_or("/"); }

}  // namespace

int box_launch(const Arguments& arguments) {
  const auto& operands = arguments.operands();
  std::vector<std::string> names(operands.begin(),
                                 operands.begin() + static_cast<std::ptrdiff_t>(arguments.count_before_dashes()));
  if (chosen_box(arguments)) names.insert(names.begin(), *chosen_box(arguments));
  if (names.size() > 2) fail("unexpected argument {}; the agent's arguments come after --", in_quotes(names[2]));
  const box::Box box = with_options(box::load_box(names.empty() ? std::nullopt : std::optional(names[0])), arguments);
  const box::Agents agents = box::load_agents();
  const box::Agent& agent = box::find_agent(agents, names.size() == 2 ? names[1] : box.agent);

  const std::string here = working_directory();
  if (!is_granted(box, here))
    fail("{} is not granted to the box {}; run `sbx-launch box add -s {}` here first", here, box.name, box.name);
  std::vector<std::string> command = agent.command;
  command.insert(command.end(), operands.begin() + static_cast<std::ptrdiff_t>(arguments.count_before_dashes()),
                 operands.end());
  try {
    run_in(box, std::move(command), here, arguments);
  } catch (const Error& error) {
    if (error.exit_status() != kExitNotFound || agent.install.empty()) throw;
    throw Error(
        text_of("{}; install it with: sbx-launch box run -s {} {}", error.what(), box.name, shell_word(agent.install)),
        error.cause(), kExitNotFound);
  }
}

int box_run(const Arguments& arguments) {
  const auto& words = arguments.operands();
  if (words.empty()) fail("box run needs a command");
  // Several words have been split already, and stay as they are.
  run_in(with_options(box::load_box(chosen_box(arguments)), arguments),
         words.size() == 1 ? std::vector<std::string>{"/bin/sh", "-c", words[0]} : words, home(), arguments);
}

int box_shell(const Arguments& arguments) {
  if (arguments.operands().size() > 1) fail("box shell takes at most a box's name");
  const std::string usual = variable("SHELL").value_or("");
  const bool is_there = usual.starts_with('/') && !is_within(usual, home()) && access(usual.c_str(), X_OK) == 0;
  const box::Box box = box::load_box(arguments.operands().empty() ? chosen_box(arguments) : arguments.operands()[0]);
  run_in(with_options(box, arguments), {is_there ? usual : "/bin/sh"}, home(), arguments);
}

}  // namespace sbx::cli
