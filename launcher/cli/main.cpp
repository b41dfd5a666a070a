#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "api/supervision.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "confine/apply.hpp"
#include "confine/environment.hpp"
#include "confine/stage_two.hpp"
#include "run/report.hpp"
#include "util/error.hpp"
#include "util/strings.hpp"

namespace sbx::cli {
namespace {

// Being static, the launcher ignores LD_PRELOAD. Whoever started it with the two variables still means it to obey.
void obey_inherited_policy() {
  const char* const preloads = find_variable(environ, kPreloadVariable);
  if (preloads == nullptr) return;
  const char* const text = find_variable(environ, wire::kVariable);
  const bool is_plain = preloads_injector(preloads);
  // Under a policy with serving, that injector stays in the environment.
  if (!is_plain && (text == nullptr || !preloads_injector(preloads, serving::kLibraryName))) return;
  if (text == nullptr) fail("LD_PRELOAD names {}, but {} is not set", kInjectorName, wire::kVariable);
  if (stage_two::is_handoff(text)) return require(stage_two::apply(text, environ));
  const auto warn = [](const Status& unenforced) { print_warning(message_of(unenforced)); };
  apply_whole_policy(text, environ, require, warn, is_plain ? Injector::plain : Injector::serving);
}

// Takes the command's name off the words.
const Command& take_command(std::span<char*>& words) {
  if (words.empty()) return commands().front();
  const std::string group = std::string(words[0]) + ' ';
  // As in: box -s NAME run
  if (group == "box " && words.size() > 3 && std::string_view(words[1]) == "-s")
    std::rotate(&words[1], &words[3], words.data() + 4);
  std::vector<std::string_view> in_group;
  for (const Command& command : commands()) {
    std::string_view name = command.name;
    const size_t length = take_prefix(name, group) ? 2 : 1;
    if (length == 2) in_group.push_back(name);
    if (words.size() < length || name != words[length - 1]) continue;
    words = words.subspan(length);
    return command;
  }
  if (in_group.empty()) return commands().front();
  if (words.size() == 1) fail("{} needs one of: {}", words[0], join(in_group, ", "));
  if (std::string_view(words[1]) != "--help" && std::string_view(words[1]) != "-h")
    fail_unknown("command", words[1], in_group);
  words = words.subspan(1);
  return commands().front();
}

void remove_earlier_report(const Arguments& arguments) {
  if (const auto name = arguments.value("--report")) run::remove_earlier_report(std::string(*name));
}

Arguments parse(std::span<char*> words, const Syntax& syntax) {
  try {
    return {words, syntax};
  } catch (const Error&) {
    remove_earlier_report({words, syntax, true});
    throw;
  }
}

int dispatch(std::span<char*> words) {
  const std::span<char*> all = words;
  const Command& command = take_command(words);
  const Arguments arguments = parse(words, command.syntax);
  if (arguments.has("--help") || arguments.has("-h")) {
    print_help(join(all.first(all.size() - words.size()), " "));
    return 0;
  }
  if (!arguments.has("--version") && !arguments.has("-V")) {
    remove_earlier_report(arguments);
    return command.run(arguments);
  }
  if (!arguments.operands().empty()) fail("-V prints the version; to run without path rules, use --no-paths");
  print_line("sbx-launch " SBX_VERSION);
  return 0;
}

}  // namespace
}  // namespace sbx::cli

int main(int argc, char** argv) {
  if (argc > 0) sbx::cli::own_arguments() = {argv[0], argv[argc - 1] + std::strlen(argv[argc - 1])};
  if (argc == 2 && argv[0] == sbx::api::kSupervisorName)
    sbx::api::supervise_for_caller(argv[1], sbx::cli::own_arguments());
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
