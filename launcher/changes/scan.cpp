#include "changes/scan.hpp"

#include <sys/xattr.h>

#include <algorithm>
#include <climits>

#include "changes/slot_notes.hpp"
#include "git/layout.hpp"
#include "git/review_files.hpp"
#include "host/local.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/path.hpp"
#include "util/progress.hpp"

namespace sbx::changes {
namespace {

using Kind = Change::Kind;
using Stat = std::optional<struct stat>;

Stat stat_in(int directory, const std::string& name) {
  struct stat file {};
  if (directory < 0 || fstatat(directory, name.c_str(), &file, AT_SYMLINK_NOFOLLOW) != 0) {
    if (directory >= 0 && errno != ENOENT) require(-1, "examine", name.c_str());
    return std::nullopt;
  }
  return file;
}

bool is_directory(const Stat& file) { return file && S_ISDIR(file->st_mode); }

// One directory on both sides. Either descriptor may be -1, for a directory that is not there.
struct Level {
  std::string prefix;
  int upper = -1;
  int lower = -1;
  bool is_replaced = false;          // the overlay shows nothing of the original
  std::optional<size_t> repository;  // the one that it lies in
};

struct Entry {
  const Level& in;
  const std::string& name;
  std::string path;
  Stat now;
  Stat old;
};

class Scan {
 public:
  Scan(const Slot& slot, std::string only, size_t enough) : slot_(slot), only_(std::move(only)), enough_(enough) {}

  Differences run() && {
    const Fd upper = upper_.open("", O_RDONLY | O_DIRECTORY);
    const Fd lower = lower_.open("", O_RDONLY | O_DIRECTORY);
    Level top{"", upper.get(), lower.get()};
    if (git::is_repository(lower.get(), ".")) {
      top.repository = 0;
      found_.repositories.push_back({GitPath::State::directory});
    }
    const struct stat now = stat_in(upper.get(), ".").value();
    const struct stat old = stat_in(lower.get(), ".").value();
    if (!top.repository && noted_root_mode(slot_).value_or(now.st_mode) != now.st_mode &&
        mode_to_apply(now) != mode_to_apply(old))
      add(top, {Kind::changed, "", old, now});
    walk(top);
    std::erase_if(found_.repositories,
                  [](const GitPath& git) { return git.state == GitPath::State::directory && git.inside.empty(); });
    return std::move(found_);
  }

 private:
  static std::vector<std::string> names_in(int directory, const std::string& path) {
    std::vector<std::string> names;
    auto entries = directory < 0 ? std::vector<DirectoryEntry>() : list_entries_at(directory, ".");
    if (!entries) require(-1, "list", path.c_str());
    for (DirectoryEntry& entry : *entries) names.push_back(std::move(entry.name));
    return names;
  }

  static Fd enter(int directory, const Entry& entry) {
    Fd inner = open_at(directory, entry.name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    require(check(entry.path.size() < PATH_MAX ? inner.get() : -ENAMETOOLONG, "open", entry.path.c_str()));
    return inner;
  }

  void add(const Level& level, Change change) {
    (level.repository ? found_.repositories[*level.repository].inside : found_.files).push_back(std::move(change));
  }

  void walk(const Level& level) {
    std::vector<std::string> names = names_in(level.upper, level.prefix);
    if (level.is_replaced) {
      for (std::string& name : names_in(level.lower, level.prefix)) names.push_back(std::move(name));
      std::sort(names.begin(), names.end());
      names.erase(std::unique(names.begin(), names.end()), names.end());
    }
    for (const std::string& name : names) {
      if (found_.files.size() >= enough_) return;
      progress_.step();
      std::string path = level.prefix + name;
      if (path == store_) continue;
      if (!only_.empty() && !is_within(path, only_) && !is_within(only_, path)) continue;
      Entry entry{level, name, std::move(path), stat_in(level.upper, name), stat_in(level.lower, name)};
      if (entry.now && !is_kept_type(entry.now->st_mode)) entry.now.reset();
      if (entry.now || entry.old) is_git(entry) ? compare_git(entry) : compare(entry);
    }
  }

  std::string_view in_repository(const Entry& entry) const {
    const std::string& top = found_.repositories[*entry.in.repository].path;
    return top.empty() ? entry.path : relative_to(entry.path, top);
  }

  bool is_git(const Entry& entry) const {
    if (!entry.in.repository)
      return entry.name == ".git" || (is_directory(entry.old) && git::is_repository(entry.in.lower, entry.name));
    if (!is_beneath(in_repository(entry), "modules")) return false;
    return (is_directory(entry.now) && stat_in(entry.in.upper, entry.name + "/HEAD")) ||
           (is_directory(entry.old) && stat_in(entry.in.lower, entry.name + "/HEAD"));
  }

  void compare_git(const Entry& entry) {
    using enum GitPath::State;
    const bool is_same_type = entry.now && (!entry.old || is_directory(entry.old) == is_directory(entry.now));
    if (is_same_type && entry.old && !is_directory(entry.old) && !differs(entry)) return;
    const auto state = !entry.now                                ? deleted
                       : is_same_type && is_directory(entry.now) ? directory
                       : !entry.old                              ? pointer
                                                                 : replaced;
    const auto& outer = entry.in.repository;
    found_.repositories.push_back(
        {state, entry.path, outer ? found_.repositories[*outer].outermost : entry.path, {}, entry.in.is_replaced});
    if (state == pointer) found_.repositories.back().inside.push_back({Kind::added, entry.path, {}, *entry.now});
    if (state == directory) descend(entry, found_.repositories.size() - 1);
  }

  void compare(Entry& entry) {
    const Level& level = entry.in;
    if (level.repository && in_repository(entry) == "objects")
      return add(level, {Kind::changed, entry.path, {}, entry.now.value_or((struct stat){})});
    if (entry.old && (!entry.now || is_directory(entry.now) != is_directory(entry.old))) {
      const size_t repositories = found_.repositories.size();
      if (is_directory(entry.old))
        walk({entry.path + '/', -1, enter(level.lower, entry).get(), true, level.repository});
      // A repository stays, and so do the directories above it.
      if (repositories == found_.repositories.size() && !is_within(store_, entry.path))
        add(level, {Kind::deleted, entry.path, *entry.old});
      entry.old.reset();
    }
    if (!entry.now) return;
    // What is missing in a replaced directory counts as deleted, so the overlay may have to keep such a file.
    const bool may_be_lent = !level.is_replaced && !level.repository;
    if (!entry.old || differs(entry))
      add(level, {entry.old ? Kind::changed : Kind::added,
                  entry.path,
                  entry.old.value_or((struct stat){}),
                  *entry.now,
                  {},
                  may_be_lent});
    if (is_directory(entry.now)) descend(entry, level.repository);
  }

  void descend(const Entry& entry, std::optional<size_t> repository) {
    const Fd upper = enter(entry.in.upper, entry);
    walk({entry.path + '/', upper.get(), entry.old ? enter(entry.in.lower, entry).get() : -1,
          entry.in.is_replaced || is_opaque(upper.get()), repository});
  }

  bool differs(const Entry& entry) {
    const struct stat& old = *entry.old;
    const struct stat& now = *entry.now;
    if (S_ISDIR(now.st_mode)) return mode_to_apply(now) != mode_to_apply(old) && !is_opened_by_sbx(entry);
    return (old.st_mode & S_IFMT) != (now.st_mode & S_IFMT) || mode_to_apply(old) != mode_to_apply(now) ||
           old.st_size != now.st_size || !has_same_content(lower_, entry.path, upper_, entry.path, now);
  }

  // sbx opens the upper directories that it makes itself to their owner. Those that the kernel made are marked.
  static bool is_opened_by_sbx(const Entry& entry) {
    if (mode_to_apply(*entry.now) != (mode_to_apply(*entry.old) | S_IRWXU)) return false;
    const Fd upper = enter(entry.in.upper, entry);
    return fgetxattr(upper.get(), "user.overlay.origin", nullptr, 0) < 0 && !is_opaque(upper.get()) &&
           !entry.in.is_replaced;
  }

  std::string store_in_target() const {
    const std::string store = resolve_path(state_directory().value()).path;
    return is_beneath(store, slot_.target) ? std::string(relative_to(store, slot_.target)) : store;
  }

  const Slot& slot_;
  const std::string only_;
  const size_t enough_;
  const std::string store_ = store_in_target();
  Beneath upper_{slot_.upper()};
  Beneath lower_{slot_.target};
  Progress progress_{"comparing"};
  Differences found_;
};

bool holds_work(const GitPath& git) {
  return git.state != GitPath::State::directory ||
         std::any_of(git.inside.begin(), git.inside.end(), [&](const Change& change) {
           const std::string_view path = git.path.empty() ? change.path : relative_to(change.path, git.path);
           return !change.is_directory() && base_name(path) != "index" && !git::is_bookkeeping(path);
         });
}

}  // namespace

Differences differences_in(const Slot& slot, const std::string& only) { return Scan(slot, only, SIZE_MAX).run(); }

bool has_changes(const Slot& slot) {
  const Differences found = Scan(slot, "", 1).run();
  return !found.files.empty() || std::any_of(found.repositories.begin(), found.repositories.end(), holds_work);
}

bool is_opaque(int directory) {
  char mark = 0;
  return fgetxattr(directory, "user.overlay.opaque", &mark, 1) == 1 && mark == 'y';
}

}  // namespace sbx::changes
