#include "query/exposure.hpp"

#include <algorithm>

#include "plan/hiding.hpp"
#include "plan/project.hpp"
#include "plan/system_files.hpp"
#include "query/known_files.hpp"
#include "util/format.hpp"
#include "util/strings.hpp"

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

// The first of its own entries that is named like one, and cannot be read already.
const std::string& Exposure::credentials_in(const std::string& directory) {
  const auto [known, is_new] = credentials_in_.try_emplace(directory);
  if (!is_new) return known->second;
  for (const auto& entry : resolver_.machine().list_entries(directory).value_or(std::vector<DirectoryEntry>())) {
    const std::string path = join_path(directory, entry.name);
    if (is_named_like_credentials(path) &&
        (rules_ == nullptr || (!rules_->is_hidden(path) && !rules_->allows(path, kRead))))
      return known->second = path;
  }
  return known->second;
}

std::optional<std::string> Exposure::obeyed_at(const std::string& path) {
  if (is_obeyed(path)) return path;
  if (!obeyed_) {
    const Machine& machine = resolver_.machine();
    obeyed_.emplace();
    const auto home = machine.home_directory();
    for (const std::string& name : home ? obeyed_in_home() : std::vector<std::string>())
      obeyed_->insert(resolver_.resolve(join_path(*home, name)).path);
    const std::string search_path = machine.variable("PATH").value_or("");
    for (const std::string_view directory : split(search_path, ":")) {
      // What the project keeps for itself is as much its own as its code is.
      if (directory.starts_with('/') && !is_within(directory, machine.working_directory()))
        obeyed_->insert(resolver_.resolve(directory).path);
    }
  }
  const auto found = std::ranges::find_if(
      *obeyed_, [&](const std::string& place) { return is_within(path, place) || is_within(place, path); });
  return found != obeyed_->end() ? std::optional(*found) : std::nullopt;
}

std::string Exposure::of(const std::string& named, Permissions permissions) {
  if (only_lists(permissions)) return {};
  const ResolvedPath found = resolver_.resolve(named);
  const std::string& path = found.path;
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
  if (found.is_directory() && permissions.has(Permission::read) && !credentials_in(path).empty())
    return text_of("exposes credentials: {}", credentials_in(path));
  if (!permissions.has_any(kModifying)) return {};
  if (is_way_out(path)) return "is a way out of the sandbox";
  if (is_systems(path, kRead) || is_within(path, "/proc") || is_within(path, "/sys") || path == "/dev")
    return "lets the system's own files be changed";
  const auto obeyed = obeyed_at(path);
  return obeyed ? text_of("lets {} be changed, which programs outside the sandbox obey", *obeyed) : "";
}

}  // namespace sbx::query
