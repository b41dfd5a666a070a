#include "cli/launch.hpp"

#include "api/services.hpp"
#include "changes/inventory.hpp"
#include "host/local.hpp"
#include "observe/explainer.hpp"
#include "run/supervisor.hpp"
#include "util/error.hpp"
#include "util/quoting.hpp"

namespace sbx::cli {

void hint_at_pending_changes(const Policy& policy, const std::string& project) {
  try {
    std::set<std::string> overlaid;
    for (const OverlayRule& rule : policy.overlays) {
      if (rule.retention == Retention::keep) overlaid.insert(resolve_path(rule.path).path);
    }
    std::set<std::string> named;
    for (const changes::Slot& slot : changes::ignored_by_launch(project, policy.box, overlaid)) {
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

void launch(const Policy& policy, std::vector<std::string> command, std::optional<std::string_view> explanations) {
  if (!explanations) run::run_and_exit(policy, launch_options(std::move(command), api::services_for(policy)));

  run::occupy_standard_streams();
  Fd log = explanations->empty()
               ? Fd()
               : open_path(std::string(*explanations).c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY, 0666);
  if (!explanations->empty()) require(check(log.get(), "write", std::string(*explanations).c_str()));
  observe::Explainer explainer(std::move(log), print_note);
  run::Services services =
      api::services_reporting_to([&](const net::Event& event) { explainer.see_relay_event(event); }, policy);
  services.push_back(std::make_unique<observe::Observer>(explainer));
  run::run_and_exit(policy, launch_options(std::move(command), std::move(services)));
}

}  // namespace sbx::cli
