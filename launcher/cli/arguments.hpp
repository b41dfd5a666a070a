#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "policy/flags.hpp"

namespace sbx::cli {

// A flag of one command, as opposed to a policy's.
struct CommandFlag {
  std::string_view flag;
  std::string_view value_name;  // empty if it takes none
  std::string_view help;
  bool value_is_optional = false;  // and then only comes after =
};

struct Syntax {
  bool policy_options = false;
  bool operands_end_options = false;  // the first operand starts a command, whose arguments are its own
  std::span<const CommandFlag> flags;
};

class Arguments {
 public:
  // Flags are spelt in full: an abbreviation would stop working when a later release adds a flag.
  Arguments(std::span<char* const> words, const Syntax& syntax, bool skips_mistakes = false);

  bool has(std::string_view flag) const { return command_flags_.contains(flag); }
  std::optional<std::string_view> value(std::string_view flag) const {
    return has(flag) ? std::optional(command_flags_.at(flag).back()) : std::nullopt;
  }
  std::vector<std::string_view> values(std::string_view flag) const {
    return has(flag) ? command_flags_.at(flag) : std::vector<std::string_view>();
  }
  const std::vector<std::string>& operands() const { return operands_; }
  size_t count_before_dashes() const { return before_dashes_.value_or(operands_.size()); }

  bool has_policy_flags() const { return !uses_.empty(); }

  // Whether any flag asks for confinement.
  bool gives_policy() const;

  Policy policy() const;
  // Merges the policy flags into `base`, but for the one `left_out`.
  Policy policy(Policy base, std::string_view left_out = {}) const;
  std::vector<std::string> values_of(std::string_view policy_flag) const;

  // The files and profiles that were named, and what the other policy flags ask for.
  std::vector<std::string> bases() const;
  Policy policy_without_bases() const;

 private:
  struct Use {
    const Option* option;
    std::string_view value;
  };

  void merge_into(Policy& policy, std::span<const Pass> passes, std::string_view left_out = {}) const;
  void take_flag(std::span<char* const>& rest, const Syntax& syntax);

  std::vector<Use> uses_;
  std::map<std::string_view, std::vector<std::string_view>> command_flags_;
  std::vector<std::string> operands_;
  std::optional<size_t> before_dashes_;
};

}  // namespace sbx::cli
