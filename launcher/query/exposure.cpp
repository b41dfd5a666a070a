#include "query/exposure.hpp"

#include "plan/hiding.hpp"
#include "plan/project.hpp"
#include "plan/system_files.hpp"
#include "query/known_files.hpp"
#include "util/format.hpp"

namespace sbx::query {

Exposure::Exposure(const Machine& machine, const FileRules* rules) : resolver_(machine), rules_(rules) {
  GrantsByPath system;
  add_system(resolver_, system);
  for (const auto& [path, grant] : system) system_[path] = with_implied(grant.permissions);
}

bool Exposure::is_systems(std::string_view path, Permissions permissions) const {
  for (; path != "/"; path = parent_of(path)) {
    if (const auto found = system_.find(path); found != system_.end()) permissions -= found->second;
  }
  return permissions.empty();
}

std::string Exposure::of(const std::string& named, Permissions permissions) {
  if (only_lists(permissions)) return {};
  const std::string path = resolver_.resolve(named).path;
  if (is_home_or_above(path, resolver_)) return "opens your whole home directory, with the credentials in it";
  if (is_named_like_credentials(path)) return text_of("exposes credentials: {}", path);
  if (!credentials_) credentials_ = known_credentials(resolver_);
  if (const auto around = find_enclosing(*credentials_, path); around != credentials_->end())
    return text_of("exposes credentials: {}", around->first);
  for (auto next = credentials_->upper_bound(path); next != credentials_->end() && is_beneath(next->first, path);
       ++next) {
    if (next->second.exists() && (rules_ == nullptr || !rules_->is_hidden(next->first)))
      return text_of("exposes credentials: {}", next->first);
  }
  if (!permissions.has_any(kModifying)) return {};
  if (is_way_out(path)) return "is a way out of the sandbox";
  if (is_systems(path, kRead) || is_within(path, "/proc") || is_within(path, "/sys") || path == "/dev")
    return "lets the system's own files be changed";
  return {};
}

}  // namespace sbx::query
