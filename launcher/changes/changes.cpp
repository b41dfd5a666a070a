#include "changes/changes.hpp"

#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "base/text.hpp"
#include "host/local.hpp"
#include "host/resolver.hpp"
#include "util/environment.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/path.hpp"

namespace sbx::changes {
namespace {

using Kind = Change::Kind;
using Stat = std::optional<struct stat>;

constexpr size_t kChunk = size_t{1} << 16;

Stat stat_in(int directory, const std::string& name) {
  struct stat file {};
  if (directory < 0 || fstatat(directory, name.c_str(), &file, AT_SYMLINK_NOFOLLOW) != 0) {
    if (directory >= 0 && errno != ENOENT) require(-1, "examine", name.c_str());
    return std::nullopt;
  }
  return file;
}

bool is_opaque(int directory) {
  char mark = 0;
  return fgetxattr(directory, "user.overlay.opaque", &mark, 1) == 1 && mark == 'y';
}

class Scan {
 public:
  Scan(const Slot& slot, size_t enough)
      : slot_(slot), enough_(enough), store_(resolve_path(state_directory().value()).path) {}

  std::vector<Change> run() && {
    const Fd upper = open_beneath(slot_.upper(), "", O_RDONLY | O_DIRECTORY);
    const Fd lower = open_beneath(slot_.target, "", O_RDONLY | O_DIRECTORY);
    walk("", upper.get(), lower.get(), false);
    return std::move(changes_);
  }

 private:
  static std::vector<std::string> names_in(int directory, const std::string& path) {
    std::vector<std::string> names;
    auto entries = directory < 0 ? std::vector<DirectoryEntry>() : list_entries_at(directory, ".");
    if (!entries) require(-1, "list", path.c_str());
    for (DirectoryEntry& entry : *entries) names.push_back(std::move(entry.name));
    return names;
  }

  static Fd enter(int directory, const std::string& name, const std::string& path) {
    Fd inner = open_at(directory, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    require(check(path.size() < PATH_MAX ? inner.get() : -ENAMETOOLONG, "open", path.c_str()));
    return inner;
  }

  // Either descriptor may be -1, for a directory that is not there.
  void walk(const std::string& prefix, int upper, int lower, bool replaced) {
    std::vector<std::string> names = names_in(upper, prefix);
    if (replaced) {
      for (std::string& name : names_in(lower, prefix)) names.push_back(std::move(name));
      std::sort(names.begin(), names.end());
      names.erase(std::unique(names.begin(), names.end()), names.end());
    }
    for (const std::string& name : names) {
      if (changes_.size() >= enough_) return;
      if (name != kDraftName && join_path(slot_.target, prefix + name) != store_)
        compare(prefix + name, name, upper, lower, replaced);
    }
  }

  void compare(const std::string& path, const std::string& name, int upper, int lower, bool replaced) {
    Stat now = stat_in(upper, name);
    Stat old = stat_in(lower, name);
    if (now && !S_ISDIR(now->st_mode) && !S_ISREG(now->st_mode) && !S_ISLNK(now->st_mode) && !S_ISFIFO(now->st_mode))
      now.reset();
    if (old && (!now || S_ISDIR(now->st_mode) != S_ISDIR(old->st_mode))) {
      if (S_ISDIR(old->st_mode)) walk(path + '/', -1, enter(lower, name, path).get(), true);
      if (!is_within(store_, join_path(slot_.target, path)))
        changes_.push_back({Kind::deleted, path, *old, {}, replaced});
      old.reset();
    }
    if (!now) return;
    if (!old || differs(path, *old, *now))
      changes_.push_back({old ? Kind::changed : Kind::added, path, old.value_or((struct stat){}), *now, replaced});
    if (!S_ISDIR(now->st_mode)) return;
    const Fd inner = enter(upper, name, path);
    walk(path + '/', inner.get(), old ? enter(lower, name, path).get() : -1, replaced || is_opaque(inner.get()));
  }

  bool differs(const std::string& path, const struct stat& old, const struct stat& now) const {
    // sbx opens the upper directories that it makes itself to their owner.
    if (S_ISDIR(now.st_mode))
      return mode_to_apply(now) != mode_to_apply(old) && mode_to_apply(now) != (mode_to_apply(old) | S_IRWXU);
    if ((old.st_mode & S_IFMT) != (now.st_mode & S_IFMT) || mode_to_apply(old) != mode_to_apply(now) ||
        old.st_size != now.st_size)
      return true;
    if (S_ISLNK(now.st_mode))
      return content_of(slot_.target, path, old, PATH_MAX) != content_of(slot_.upper(), path, now, PATH_MAX);
    if (!S_ISREG(now.st_mode)) return false;
    const Fd files[] = {open_beneath(slot_.target, path, O_RDONLY), open_beneath(slot_.upper(), path, O_RDONLY)};
    for (;;) {
      const std::string chunk = read_up_to(files[0].get(), kChunk, path);
      if (chunk != read_up_to(files[1].get(), kChunk, path)) return true;
      if (chunk.empty()) return false;
    }
  }

  const Slot& slot_;
  const size_t enough_;
  const std::string store_;
  std::vector<Change> changes_;
};

}  // namespace

std::vector<Change> changes_in(const Slot& slot) { return Scan(slot, SIZE_MAX).run(); }

bool has_changes(const Slot& slot) { return !Scan(slot, 1).run().empty(); }

bool is_evident(const std::vector<Change>& changes, size_t index) {
  const Change& change = changes[index];
  const size_t neighbour = change.kind == Change::Kind::added ? index + 1 : index - 1;
  return change.is_directory() && change.kind != Change::Kind::changed && neighbour < changes.size() &&
         changes[neighbour].path.starts_with(change.path + '/');
}

// Name by name, which needs no openat2.
Fd open_beneath(const std::string& root, const std::string& path, int flags) {
  const std::string whole = join_path(root, path);
  Fd current = open_path("/", O_PATH);
  for (std::string_view rest = std::string_view(whole).substr(1); !rest.empty() && current.valid();) {
    const std::string name(take_field(rest, "/"));
    current =
        open_at(current.get(), name.c_str(), O_NOFOLLOW | (rest.empty() ? flags | O_NONBLOCK : O_PATH | O_DIRECTORY));
  }
  require(check(current.get(), "open", whole.c_str()));
  return current;
}

std::optional<std::string> content_of(const std::string& root, const std::string& path, const struct stat& file,
                                      size_t limit) {
  if (static_cast<size_t>(file.st_size) > limit) return std::nullopt;
  if (S_ISREG(file.st_mode)) return read_up_to(open_beneath(root, path, O_RDONLY).get(), limit, path);
  if (!S_ISLNK(file.st_mode)) return std::nullopt;
  const Fd link = open_beneath(root, path, O_PATH);
  std::string target = link_target_at(link.get(), "");
  if (target.empty()) require(-1, "read", path.c_str());
  return target;
}

}  // namespace sbx::changes
