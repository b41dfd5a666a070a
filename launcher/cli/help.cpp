#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "policy/words.hpp"
#include "util/format.hpp"

namespace sbx::cli {
namespace {

std::string usage_of(const Command& command) {
  return text_of("  sbx-launch {}\n      {}\n", command.usage, command.help);
}

std::string flag_line(const std::string& flag, std::string_view help) { return text_of("  {:<24} {}\n", flag, help); }

std::string own_flags_of(const Command& command) {
  std::string text = command.syntax.flags.empty() ? "" : "\nFlags:\n";
  for (const CommandFlag& own : command.syntax.flags) {
    text += flag_line(own.value_is_optional ? text_of("{}[={}]", own.flag, own.value_name)
                                            : text_of("{} {}", own.flag, own.value_name),
                      own.help);
  }
  return text;
}

std::string options_of_a_policy() {
  std::string text;
  for (const Option& option : policy_options()) {
    if (!option.section.empty()) text += text_of("\n{}:\n", option.section);
    text += flag_line(text_of("{} {}", option.flag, option.value_name), option.help);
  }
  text += "\nPromises:\n";
  for_each_promise(kAllPromises, [&](Promise promise) {
    text += text_of("  {:<10} {}\n", promise_name(promise), promise_summary(promise));
  });
  return text;
}

}  // namespace

void print_help(std::string_view topic) {
  std::string help = topic.empty() ? "Runs an unmodified program in a sandbox.\n\nUsage:\n" : "Usage:\n";
  for (const Command& command : commands()) {
    if (command.help.empty()) continue;
    if (command.name == topic) {
      const bool takes_options = command.usage.find("OPTIONS") != std::string_view::npos;
      return print_raw(help + usage_of(command) + own_flags_of(command) + (takes_options ? options_of_a_policy() : ""));
    }
    if (topic.empty() || command.name.starts_with(text_of("{} ", topic))) help += usage_of(command);
  }
  if (!topic.empty()) return print_raw(help + "\nEach has a --help of its own.\n");
  print_raw(help + "  sbx-launch [COMMAND] --help | --version\n" + options_of_a_policy() +
            "\nThe exit status is the program's, or: 124 timeout, 125 sbx failed or refused, 126 not executable, 127 "
            "not found.\n");
}

}  // namespace sbx::cli
