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
  environment.unset_if([this](std::string_view name) {
    const auto removes = [&](const std::string& pattern) {
      return matches(pattern, name) && std::none_of(keep.begin(), keep.end(), [&](const std::string& kept) {
               return kept != pattern && matches(kept, name) && matches(pattern, kept);
             });
    };
    return std::any_of(unset.begin(), unset.end(), removes) || (clear && !any_matches(keep, name));
  });
  for (const auto& [name, value] : set) environment.set(name, value);
}

}  // namespace sbx
