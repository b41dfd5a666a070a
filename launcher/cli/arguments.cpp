#include "cli/arguments.hpp"

#include <algorithm>
#include <optional>

#include "host/local.hpp"
#include "util/error.hpp"
#include "util/strings.hpp"

namespace sbx::cli {
namespace {

constexpr CommandFlag kCommonFlags[] = {{"--help"}, {"-h"}, {"--version"}, {"-V"}};
constexpr Pass kAllPasses[] = {Pass::bases, Pass::rules, Pass::denials};

struct Spelling {
  std::string_view flag;
  std::optional<std::string_view> value;  // --flag=VALUE or -fVALUE
};

Spelling split_flag(std::string_view word) {
  const bool is_long = word.starts_with("--");
  const size_t end = is_long ? word.find('=') : 2;
  if (end >= word.size()) return {word, {}};
  return {word.substr(0, end), word.substr(is_long ? end + 1 : end)};
}

template <typename Row>
const Row* find_flag(std::span<const Row> rows, std::string_view flag) {
  const auto found = std::find_if(rows.begin(), rows.end(), [&](const Row& row) { return row.flag == flag; });
  return found == rows.end() ? nullptr : &*found;
}

[[noreturn]] void fail_unknown_flag(std::string_view flag, std::span<const Option> options, const Syntax& syntax) {
  if (find_flag(policy_options(), flag) != nullptr)
    fail("{} belongs to the policy of a launch, and this command does not take it", flag);
  std::vector<std::string_view> known;
  for (const Option& option : options) known.push_back(option.flag);
  for (const CommandFlag& row : syntax.flags) known.push_back(row.flag);
  for (const CommandFlag& row : kCommonFlags) known.push_back(row.flag);
  fail_unknown("option", flag, known);
}

}  // namespace

Arguments::Arguments(std::span<char* const> words, const Syntax& syntax, bool skips_mistakes) {
  bool options_ended = false;
  while (!words.empty()) {
    const std::string_view word = words.front();
    if (!options_ended && word != "--" && word.size() > 1 && word.starts_with('-')) {
      try {
        take_flag(words, syntax);
      } catch (const Error&) {
        if (!skips_mistakes) throw;
      }
      continue;
    }
    if (!options_ended && word == "--") before_dashes_ = operands_.size();
    if (options_ended || word != "--") operands_.emplace_back(word);
    options_ended = options_ended || word == "--" || syntax.operands_end_options;
    words = words.subspan(1);
  }
}

void Arguments::take_flag(std::span<char* const>& rest, const Syntax& syntax) {
  const std::string_view word = rest.front();
  rest = rest.subspan(1);
  Spelling spelling = split_flag(word);
  const std::span<const Option> options = syntax.policy_options ? policy_options() : std::span<const Option>();
  const Option* option = find_flag(options, spelling.flag);
  const CommandFlag* own = find_flag(syntax.flags, spelling.flag);
  if (own == nullptr) own = find_flag<CommandFlag>(kCommonFlags, spelling.flag);
  if (option == nullptr && own == nullptr) fail_unknown_flag(word.substr(0, word.find('=')), options, syntax);

  const bool takes_value = !(option != nullptr ? option->value_name : own->value_name).empty();
  if (!takes_value && spelling.value) fail("{} takes no value", spelling.flag);
  if (takes_value && !spelling.value && (own == nullptr || !own->value_is_optional)) {
    if (rest.empty() || std::string_view(rest.front()) == "--") fail("{} needs a value", spelling.flag);
    spelling.value = rest.front();
    rest = rest.subspan(1);
  }
  if (option != nullptr) {
    uses_.push_back({option, spelling.value.value_or("")});
  } else {
    command_flags_[own->flag].push_back(spelling.value.value_or(""));
  }
}

bool Arguments::gives_policy() const {
  return std::any_of(uses_.begin(), uses_.end(), [](const Use& use) { return use.option->confines; });
}

std::vector<std::string> Arguments::bases() const {
  std::vector<std::string> names;
  for (const auto& [option, value] : uses_) {
    if (option->pass != Pass::bases) continue;
    const bool is_bare_file = option->flag == "--policy" && value.find('/') == std::string_view::npos;
    names.push_back((is_bare_file ? "./" : "") + std::string(value));
  }
  return names;
}

std::vector<std::string> Arguments::values_of(std::string_view policy_flag) const {
  std::vector<std::string> values;
  for (const auto& [option, value] : uses_) {
    if (option->flag == policy_flag) values.emplace_back(value);
  }
  return values;
}

Policy Arguments::policy() const {
  Policy policy;
  merge_into(policy, kAllPasses);
  return policy;
}

Policy Arguments::policy(Policy base, std::string_view left_out) const {
  merge_into(base, kAllPasses, left_out);
  return base;
}

Policy Arguments::policy_without_bases() const {
  Policy policy;
  merge_into(policy, std::span(kAllPasses).subspan(1));
  return policy;
}

void Arguments::merge_into(Policy& policy, std::span<const Pass> passes, std::string_view left_out) const {
  PathExpander expander(this_machine());
  for (const Pass pass : passes) {
    for (const auto& [option, value] : uses_) {
      if (option->pass == pass && option->flag != left_out) apply_option(*option, value, policy, expander);
    }
  }
}

}  // namespace sbx::cli
