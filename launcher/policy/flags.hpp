// The flags that make up a policy. One row gives a flag its spelling, its help and its effect.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "policy/path_text.hpp"
#include "policy/policy.hpp"

namespace sbx {

struct FlagUse {
  Policy& policy;
  std::string_view value;
  Origin origin;
  PathExpander& expander;

  PathEntry path() const { return {expander.from_flag(value), false, origin}; }
};

// Like a file's keys, flags are merged in a fixed order: bases first, and denials last.
enum class Pass : uint8_t { bases, rules, denials };

struct Option {
  std::string_view section;  // starts a new one in the help, if not empty
  std::string_view flag;
  std::string_view value_name;  // empty if it takes no value
  std::string_view help;
  void (*apply)(const FlagUse&);
  Pass pass = Pass::rules;
  bool confines = true;  // false if it only says how the other flags are enforced
};

std::span<const Option> policy_options();

// Throws, naming the nearest, if there is none.
const Option& option_named(std::string_view flag);

// Errors name the flag.
void apply_option(const Option& option, std::string_view value, Policy& policy, PathExpander& expander);

}  // namespace sbx
