#include "cli/commands.hpp"
#include "cli/launch.hpp"
#include "cli/output.hpp"
#include "observe/draft.hpp"
#include "observe/learner.hpp"
#include "observe/log_events.hpp"
#include "util/error.hpp"

namespace sbx::cli {
namespace {

bool has_port_rules() { return landlock::supported_by(inspect_host().landlock_abi).net != 0; }

observe::Draft draft_for(const Arguments& arguments, observe::Surroundings surroundings) {
  for (const char* flag : {"--no-paths", "--project-only"}) {
    if (!arguments.values_of(flag).empty()) fail("{} only takes back what a base says, so learn cannot write it", flag);
  }
  return {std::string(*arguments.value("-o")), arguments.bases(), arguments.policy_without_bases(),
          std::move(surroundings)};
}

void save(const observe::Draft& draft) {
  if (const auto copy = draft.save())
    print_warning(text_of("the new policy lacks the comments of the old one, which is kept as {}", *copy));
}

int learn_from_logs(const Arguments& arguments) {
  const std::string_view file = *arguments.value("-o");
  observe::LoggedUsage found;
  for (const std::string_view log : arguments.values("--from-log")) observe::read_log(std::string(log), found);
  for (const std::string& log : arguments.operands()) observe::read_log(log, found);
  auto surroundings = observe::Surroundings::of_this_process();
  // A path that starts at this directory would mean another one to launches that start elsewhere.
  if (found.directories != std::set{surroundings.working_directory}) surroundings.working_directory = "/";
  observe::Draft draft = draft_for(arguments, std::move(surroundings));
  if (draft.starts_from_nothing())
    fail("a log has only what a policy lacks; {} has to be that policy, or --policy or --profile has to name it", file);

  for (const std::string& warning : draft.add(found.usage, true)) print_warning(warning);
  for (const std::string& warning : found.warnings) print_warning(warning);
  const std::string added = draft.added().as_text();
  if (!added.empty() || arguments.has_policy_flags()) save(draft);
  print_note(added.empty() ? text_of("the log has nothing to add to {}", file)
                           : text_of("added to {}: {}; read it before you rely on it", file, added));
  return 0;
}

}  // namespace

int learn_command(const Arguments& arguments) {
  const auto file = arguments.value("-o");
  if (file && arguments.has("--from-log")) return learn_from_logs(arguments);
  if (!file || arguments.operands().empty())
    fail("learn needs a file, and a command or a log: sbx-launch learn -o FILE -- COMMAND..., or --from-log LOG");
  const auto surroundings = observe::Surroundings::of_this_process();
  draft_for(arguments, surroundings);  // for the mistakes

  observe::Learner learner([&, can_limit_ports = has_port_rules()](const observe::Usage& usage) {
    if (arguments.has("--serving") && usage.evades_injector) {
      print_warning("a process accepted without libc's accept, or without LD_PRELOAD; serving would refuse it that");
    }
    if (arguments.has("--serving") && !usage.serving)
      print_warning("no process accepted a connection through the injector, so nothing is written for serving");
    observe::Draft draft = draft_for(arguments, surroundings);  // the file may have been edited meanwhile
    for (const std::string& warning : draft.add(usage, can_limit_ports)) print_warning(warning);
    save(draft);
    print_note(text_of("wrote {}; read it before you rely on it", *file));
  });
  print_note("learning: the command runs with no sandbox, so it has to be one that you trust");
  if (!arguments.policy().network.traffic.secrets.empty())
    print_warning("the options do not apply to this run, so the command gets the real values of the secrets");
  run::Services services;
  services.push_back(std::make_unique<observe::Observer>(learner));
  run::run_and_exit(observe::Learner::baseline(arguments.has("--serving")),
                    launch_options(arguments.operands(), std::move(services)));
}

}  // namespace sbx::cli
