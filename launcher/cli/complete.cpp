// `complete WORD...` prints what the last word could become, one a line. The shells' scripts only call this, so they
// know every flag that the launcher does.
#include <algorithm>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "control/client.hpp"
#include "policy/profiles.hpp"
#include "policy/words.hpp"
#include "util/strings.hpp"

namespace sbx::cli {
namespace {

const Command& command_in(const Words& words) {
  const std::string line = join(words, " ");
  const auto named = std::find_if(commands().begin(), commands().end(), [&](const Command& command) {
    return line.starts_with(std::string(command.name) + ' ');
  });
  return named != commands().end() ? *named : commands().front();
}

template <typename Range>
Words words_of(const Range& names) {
  return {names.begin(), names.end()};
}

Words values_for(const Option& option) {
  if (option.value_name == "PROMISES") return words_of(promise_names(kAllPromises));
  if (option.value_name.find('|') != std::string_view::npos) return words_of(split(option.value_name, "|"));
  Words names;
  for (const Profile& profile : option.flag == "--profile" ? all_profiles() : std::vector<Profile>())
    names.push_back(profile.name);
  return names;
}

Words running_names() {
  Words names;
  for (const control::Listed& sandbox : control::list_sandboxes()) names.push_back(sandbox.name);
  return names;
}

Words candidates_for(const Words& words) {
  const Syntax& syntax = command_in(words).syntax;
  const auto options = syntax.policy_options ? policy_options() : std::span<const Option>();
  Words flags{"--help", "--version"};
  for (const CommandFlag& own : syntax.flags) {
    if (words.size() > 1 && words[words.size() - 2] == own.flag && own.value_name == kRunningName)
      return running_names();
    flags.emplace_back(own.flag);
  }
  for (const Option& option : options) {
    if (words.size() > 1 && words[words.size() - 2] == option.flag && !option.value_name.empty())
      return values_for(option);
    flags.emplace_back(option.flag);
  }
  if (words.back().starts_with('-'))
    return std::find(words.begin(), words.end() - 1, "--") == words.end() - 1 ? flags : Words();
  Words names;
  for (const Command& command : commands()) {
    const auto parts = split(command.name, " ");
    if (!command.help.empty() && words.size() <= parts.size() && (words.size() == 1 || words[0] == parts[0]))
      names.emplace_back(parts[words.size() - 1]);
  }
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

}  // namespace

int complete_command(const Arguments& arguments) {
  const Words& words = arguments.operands();
  for (const std::string& candidate : words.empty() ? Words() : candidates_for(words)) {
    if (candidate.starts_with(words.back())) print_line(candidate);
  }
  return 0;
}

}  // namespace sbx::cli
