#include "host/resolver.hpp"

#include <algorithm>
#include <cerrno>

#include "base/text.hpp"
#include "util/path.hpp"

namespace sbx {
namespace {

constexpr size_t kMaxLinks = 40;

ResolvedPath stop_at(ResolvedPath resolved, std::string_view rest, int error) {
  if (!rest.empty()) resolved.path = join_path(resolved.path, std::string("./").append(rest));
  resolved.error = error;
  resolved.mode = 0;
  return resolved;
}

ResolvedPath finish_in_own_proc(const Machine& machine, ResolvedPath resolved, std::string_view rest) {
  resolved = stop_at(std::move(resolved), rest, 0);
  resolved.per_process = true;
  const auto status = machine.status_of(resolved.path);
  resolved.error = status ? 0 : errno;
  resolved.mode = status ? status->st_mode : 0;
  return resolved;
}

}  // namespace

bool ResolvedPath::is_missing() const { return error == ENOENT || error == ENOTDIR; }

bool ResolvedPath::is_directory() const { return S_ISDIR(mode); }

const Resolver::Entry& Resolver::look_up(const std::string& path) {
  if (const auto known = known_.find(path); known != known_.end()) return known->second;
  const std::string& real = on_disk_ ? on_disk_(path) : path;
  const auto status = machine_.link_status_of(real);
  last_ = status ? Entry{status->st_mode} : Entry{0, errno};
  if (S_ISLNK(last_.mode)) last_.target = machine_.read_link(real);
  const bool is_kept =
      S_ISDIR(last_.mode) || S_ISLNK(last_.mode) || (memory_ == Memory::with_missing && last_.error != 0);
  return is_kept ? known_.emplace(path, last_).first->second : last_;
}

bool Resolver::may_have(const std::string& directory, std::string_view path) {
  const auto [slot, is_new] = listed_.try_emplace(directory);
  if (is_new) slot->second = machine_.list_entries(directory);
  const auto& entries = slot->second;
  return !entries || std::ranges::find(*entries, take_field(path, "/"), &DirectoryEntry::name) != entries->end();
}

ResolvedPath Resolver::resolve(std::string_view absolute_path) {
  ResolvedPath resolved{"/", S_IFDIR};
  std::string& path = resolved.path;
  std::string pending;
  std::string_view rest = absolute_path;
  // Rules come in order, so most start where the last one did.
  while (!is_within(rest, trunk_) && trunk_ != "/") trunk_.resize(parent_of(trunk_).size());
  path.reserve(rest.size());
  if (trunk_ != "/") rest.remove_prefix((path = trunk_).size());
  while (!rest.empty()) {
    const std::string_view name = take_field(rest, "/");
    if (name.empty() || name == ".") continue;
    if (name == ".." && resolved.is_directory()) {
      path.resize(parent_of(path).size());
      continue;
    }
    if (path.size() > 1) path += '/';
    path += name;
    if (path.starts_with("/proc/") && (path == "/proc/self" || path == "/proc/thread-self"))
      return finish_in_own_proc(machine_, std::move(resolved), rest);
    const Entry& entry = look_up(path);
    if (entry.error != 0) return stop_at(std::move(resolved), rest, entry.error);
    if (S_ISDIR(entry.mode)) trunk_ = path;
    if (!S_ISDIR(entry.mode) && !S_ISLNK(entry.mode)) resolved.mode = entry.mode;
    if (entry.target.empty()) continue;
    if (resolved.links.size() == kMaxLinks) return stop_at(std::move(resolved), rest, ELOOP);
    resolved.links.push_back({path, entry.target, rest.find_first_not_of('/') == std::string_view::npos});
    path.resize(entry.target.starts_with('/') ? 1 : parent_of(path).size());
    rest = pending = entry.target + '/' + std::string(rest);
  }
  return resolved;
}

}  // namespace sbx
