#include "cli/commands.hpp"
#include "cli/launch.hpp"
#include "cli/output.hpp"
#include "observe/draft.hpp"
#include "observe/learner.hpp"
#include "util/error.hpp"

namespace sbx::cli {

int learn_command(const Arguments& arguments) {
  const auto file = arguments.value("-o");
  if (!file || arguments.operands().empty())
    fail("learn needs a file and a command: sbx-launch learn -o FILE -- COMMAND...");
  observe::Draft draft(std::string(*file), arguments.bases());
  const auto surroundings = observe::Surroundings::of_this_process();
  const bool has_port_rules = landlock::supported_by(inspect_host().landlock_abi).net != 0;

  observe::Learner learner([&](const observe::Usage& usage) {
    for (const std::string& warning : draft.add(usage, surroundings, has_port_rules)) print_warning(warning);
    draft.save();
    print_note(text_of("wrote {}; read it before you rely on it", *file));
  });
  print_note("learning: the command runs with no sandbox, so it has to be one that you trust");
  run::Services services;
  services.push_back(std::make_unique<observe::Observer>(learner));
  run::run_and_exit(observe::Learner::baseline(), launch_options(arguments.operands(), std::move(services)));
}

}  // namespace sbx::cli
