// Which environment variables the program gets. Patterns may hold `*`.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "util/environment.hpp"

namespace sbx {

struct VariableRules {
  bool clear = false;
  std::set<std::string> keep;
  std::set<std::string> unset;
  std::map<std::string, std::string> set;
  std::set<std::string> kept_by_profiles;  // an add-on's hold, whether it comes before the others or after

  // Each of these patterns first withdraws the earlier rules that it contradicts.
  void add_patterns(const std::vector<std::string>& kept, const std::vector<std::string>& removed);
  void assign(const std::string& name, const std::string& value);

  // `unset` beats `keep`, unless that is narrower.
  void apply_to(Environment& environment) const;

  // The names that apply_to() would take away although a pattern in `keep` is there only for their sake.
  std::vector<std::string> kept_in_vain(const Environment& environment) const;

  bool empty() const { return !clear && keep.empty() && unset.empty() && set.empty(); }
};

}  // namespace sbx
