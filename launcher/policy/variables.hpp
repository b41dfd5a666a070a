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

  // Each of these patterns first withdraws the earlier rules that it contradicts.
  void add_patterns(const std::vector<std::string>& kept, const std::vector<std::string>& removed);
  void assign(const std::string& name, const std::string& value);

  // `unset` beats `keep`, unless that is narrower.
  void apply_to(Environment& environment) const;

  bool empty() const { return !clear && keep.empty() && unset.empty() && set.empty(); }
};

}  // namespace sbx
