#include "host/resolver.hpp"

#include <cerrno>

#include "base/text.hpp"
#include "util/path.hpp"

namespace sbx {
namespace {

constexpr size_t kMaxLinks = 40;

ResolvedPath stop_at(ResolvedPath resolved, std::string_view rest, int error) {
  resolved.path = join_path(resolved.path, std::string("./").append(rest));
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

ResolvedPath Resolver::resolve(std::string_view absolute_path) {
  ResolvedPath resolved{"/", S_IFDIR};
  std::string& path = resolved.path;
  std::string pending;
  for (std::string_view rest = absolute_path; !rest.empty();) {
    const std::string_view name = take_field(rest, "/");
    if (name.empty() || name == ".") continue;
    if (name == ".." && resolved.is_directory()) {
      path.resize(parent_of(path).size());
      continue;
    }
    path.append(path == "/" ? "" : "/").append(name);
    if (path == "/proc/self" || path == "/proc/thread-self")
      return finish_in_own_proc(machine_, std::move(resolved), rest);
    auto known = known_.find(path);
    if (known == known_.end()) {
      const auto status = machine_.link_status_of(on_disk_ ? on_disk_(path) : path);
      if (!status) return stop_at(std::move(resolved), rest, errno);
      if (!S_ISDIR(status->st_mode) && !S_ISLNK(status->st_mode)) {
        resolved.mode = status->st_mode;
        continue;
      }
      known = known_.emplace(path, S_ISLNK(status->st_mode) ? machine_.read_link(on_disk_ ? on_disk_(path) : path) : "")
                  .first;
    }
    const std::string& target = known->second;
    if (target.empty()) continue;
    if (resolved.links.size() == kMaxLinks) return stop_at(std::move(resolved), rest, ELOOP);
    resolved.links.push_back({path, target, rest.find_first_not_of('/') == std::string_view::npos});
    path.resize(target.starts_with('/') ? 1 : parent_of(path).size());
    rest = pending = target + '/' + std::string(rest);
  }
  return resolved;
}

}  // namespace sbx
