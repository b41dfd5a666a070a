#include "api/services.hpp"
#include "changes/inventory.hpp"
#include "cli/commands.hpp"
#include "cli/launch.hpp"
#include "cli/output.hpp"
#include "container/backend.hpp"
#include "host/local.hpp"
#include "observe/explainer.hpp"
#include "run/supervisor.hpp"
#include "util/error.hpp"
#include "util/quoting.hpp"

namespace sbx::cli {
namespace {

// Only for a launch that works on a project, so that no other pays for looking.
void hint_at_pending_changes(const Policy& policy) {
  if (policy.projects.empty() && !needs_of(policy).has(Need::store)) return;
  try {
    std::set<std::string> overlaid;
    for (const OverlayRule& rule : policy.overlays) {
      if (rule.retention == Retention::keep) overlaid.insert(resolve_path(rule.path).path);
    }
    std::set<std::string> named;
    for (const changes::Slot& slot : changes::ignored_by_launch(overlaid)) {
      if (!named.insert(slot.target).second) continue;
      print_warning(
          text_of("this launch does not see the changes that are pending for {0}; add --cow {0}, or see "
                  "`sbx-launch changes list`",
                  shell_word(slot.target)));
    }
  } catch (const Error& error) {  // a launch that needs the store will meet it again
    print_warning(text_of("cannot tell whether changes are pending here: {}", error.what()));
  }
}

}  // namespace

int run_command(const Arguments& arguments) {
  require_policy(arguments);
  const Policy policy = arguments.policy();
  if (arguments.operands().empty()) fail("no command was given; put it after the options");
  hint_at_pending_changes(policy);
  if (container::is_chosen(policy)) {
    if (arguments.has("--explain")) fail("--explain needs the native backend");
    container::launch(policy, arguments.operands(), print_warning);
  }
  const auto file = arguments.value("--explain");
  if (!file) run::run_and_exit(policy, launch_options(arguments.operands(), api::services_for(policy)));

  run::occupy_standard_streams();
  Fd log = file->empty() ? Fd() : open_path(std::string(*file).c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY, 0666);
  if (!file->empty()) require(check(log.get(), "write", std::string(*file).c_str()));
  observe::Explainer explainer(std::move(log), print_note);
  run::Services services =
      api::services_reporting_to([&](const net::Event& event) { explainer.see_relay_event(event); }, policy);
  services.push_back(std::make_unique<observe::Observer>(explainer));
  run::run_and_exit(policy, launch_options(arguments.operands(), std::move(services)));
}

}  // namespace sbx::cli
