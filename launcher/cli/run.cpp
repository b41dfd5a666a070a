#include "api/services.hpp"
#include "cli/commands.hpp"
#include "cli/launch.hpp"
#include "cli/output.hpp"
#include "container/backend.hpp"
#include "observe/explainer.hpp"
#include "run/supervisor.hpp"
#include "util/error.hpp"

namespace sbx::cli {

int run_command(const Arguments& arguments) {
  require_policy(arguments);
  const Policy policy = arguments.policy();
  if (arguments.operands().empty()) fail("no command was given; put it after the options");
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
