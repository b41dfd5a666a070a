#include "policy/variables.hpp"

#include <algorithm>

#include "confine/wire.hpp"
#include "util/error.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

void require_name(const std::string& name) {
  if (name.empty() || name.find('=') != std::string::npos) fail("{} is not the name of a variable", in_quotes(name));
}

bool any_matches(const std::set<std::string>& patterns, std::string_view name) {
  return std::any_of(patterns.begin(), patterns.end(),
                     [&](const std::string& pattern) { return matches(pattern, name); });
}

bool is_unset(const VariableRules& rules, std::string_view name) {
  return std::ranges::any_of(rules.unset, [&](const std::string& pattern) {
    return matches(pattern, name) && std::ranges::none_of(rules.keep, [&](const std::string& kept) {
             return kept != pattern && matches(kept, name) && matches(pattern, kept);
           });
  });
}

}  // namespace

void VariableRules::add_patterns(const std::vector<std::string>& kept, const std::vector<std::string>& removed) {
  for (const std::string& pattern : kept) {
    require_name(pattern);
    std::erase_if(unset, [&](const std::string& old) { return matches(pattern, old); });
  }
  for (const std::string& pattern : removed) {
    require_name(pattern);
    std::erase_if(keep, [&](const std::string& old) { return matches(pattern, old); });
    std::erase_if(set, [&](const auto& old) { return matches(pattern, old.first); });
  }
  keep.insert(kept.begin(), kept.end());
  unset.insert(removed.begin(), removed.end());
}

void VariableRules::assign(const std::string& name, const std::string& value) {
  require_name(name);
  if (name == wire::kVariable) fail("{} is sbx's own variable, and cannot be set", name);
  set[name] = value;
}

void VariableRules::apply_to(Environment& environment) const {
  if (empty()) return;
  environment.unset_if(
      [this](std::string_view name) { return is_unset(*this, name) || (clear && !any_matches(keep, name)); });
  for (const auto& [name, value] : set) environment.set(name, value);
}

std::vector<std::string> VariableRules::kept_in_vain(const Environment& environment) const {
  std::vector<std::string> names;
  if (clear || keep.empty()) return names;
  for (const std::string_view entry : environment.entries()) {
    const std::string name(entry.substr(0, entry.find('=')));
    if (any_matches(keep, name) && is_unset(*this, name) && !unset.contains(name) && !set.contains(name))
      names.push_back(name);
  }
  return names;
}

}  // namespace sbx
