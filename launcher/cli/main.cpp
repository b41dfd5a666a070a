#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "confine/apply.hpp"
#include "confine/environment.hpp"
#include "util/error.hpp"

namespace sbx::cli {
namespace {

// Being static, the launcher ignores LD_PRELOAD. Whoever started it with the two variables still means it to obey.
void obey_inherited_policy() {
  const char* const preloads = find_variable(environ, kPreloadVariable);
  if (preloads == nullptr || !preloads_injector(preloads)) return;
  const char* const text = find_variable(environ, wire::kVariable);
  if (text == nullptr) fail("LD_PRELOAD names {}, but {} is not set", kInjectorName, wire::kVariable);
  wire::Message message;
  require(wire::decode(text, message));
  wire::GrantReader grants(message.grants);
  require(apply(message, grants, environ, [](const Status& unenforced) { print_warning(message_of(unenforced)); }));
  scrub_environment(environ, message.handoff);
}

int dispatch(std::span<char* const> words) {
  const auto named = std::find_if(commands().begin(), commands().end(),
                                  [&](const Command& command) { return !words.empty() && command.name == words[0]; });
  const bool is_named = named != commands().end();
  const Command& command = is_named ? *named : commands().front();
  const Arguments arguments(words.subspan(is_named ? 1 : 0), command.syntax);

  if (arguments.has("--help") || arguments.has("-h")) {
    print_help();
    return 0;
  }
  if (!arguments.has("--version") && !arguments.has("-V")) return command.run(arguments);
  if (!arguments.operands().empty()) fail("-V prints the version; to run without path rules, use --no-paths");
  print_line("sbx-launch " SBX_VERSION);
  return 0;
}

}  // namespace
}  // namespace sbx::cli

int main(int argc, char** argv) {
  if (argc > 0) sbx::cli::own_arguments() = {argv[0], argv[argc - 1] + std::strlen(argv[argc - 1])};
  try {
    sbx::cli::obey_inherited_policy();
    return sbx::cli::dispatch({argv + std::min(argc, 1), argv + argc});
  } catch (const sbx::Error& error) {
    sbx::cli::print_error(error.what());
    return error.exit_status();
  } catch (const std::exception& error) {
    sbx::cli::print_error(error.what());
    return sbx::kExitRefused;
  }
}
