#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "container/backend.hpp"
#include "observe/explainer.hpp"
#include "supervise/session.hpp"
#include "supervise/supervisor.hpp"
#include "util/error.hpp"

namespace sbx::cli {

int run_command(const Arguments& arguments) {
  require_policy(arguments);
  Policy policy = arguments.policy();
  if (arguments.operands().empty()) fail("no command was given; put it after the options");
  if (container::is_chosen(policy)) {
    if (arguments.has("--explain")) fail("--explain needs the native backend");
    container::run(policy, arguments.operands());
  }
  std::optional<observe::Explainer> explainer;
  if (const auto file = arguments.value("--explain")) {
    supervise::occupy_standard_streams();
    Fd log =
        file->empty() ? Fd() : open_path(std::string(*file).c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY, 0666);
    if (!file->empty()) require(check(log.get(), "write", std::string(*file).c_str()));
    explainer.emplace(std::move(log), print_note);
  }
  supervise::run_session(std::move(policy), {{arguments.operands(), Environment::of_this_process()},
                                             print_warning,
                                             own_arguments(),
                                             {},
                                             explainer ? &*explainer : nullptr});
}

}  // namespace sbx::cli
