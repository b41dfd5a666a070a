#include "run/cover_watch.hpp"

#include <linux/mount.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "child/mounts.hpp"
#include "util/files.hpp"

namespace sbx::run {
namespace {

// Closing an inotify descriptor takes longer than a whole launch, so a run that is over by then never has one. Where
// the user has none left, the timer goes on, and everything is looked at as often.
constexpr std::chrono::milliseconds kWatchDelay(50);

// `made` is a new mount, or a negated errno.
Status mount_on(const Fd& target, long made) {
  const Fd mount(made);
  return check(mount.valid() ? child::attach_at(mount.get(), target.get()) : mount.get(), "mount");
}

Status bind_on_itself(const Fd& target, uint64_t attributes) {
  return mount_on(target, child::clone_tree(target.get(), attributes));
}

}  // namespace

bool CoverWatch::open(const SandboxPlan& plan) {
  plan_ = &plan;
  if (plan_->covers.empty() && plan_->overlay_patterns.empty()) return false;
  host_root_ = open_path("/", O_PATH | O_DIRECTORY);
  require(check(host_root_.get(), "open", "/"));
  return true;
}

void CoverWatch::keep_to(const std::string& path, int directory) {
  base_path_ = path;
  base_ = directory;
}

// A host without it cannot hide a file at the start either, so that is no reason to refuse a launch that hides none.
Status CoverWatch::enter_inside() {
  null_ = open_path("/dev/null", O_PATH);
  return null_.error() == ENOENT ? Status{} : check(null_.get(), "open", "/dev/null");
}

Status CoverWatch::begin_inside(const Inside& inside) {
  warn_ = inside.warn;
  SBX_TRY(timer_.open());
  return timer_.tick_every(kWatchDelay);
}

void CoverWatch::serve_inside() {
  try {
    if (events_.valid()) return read_events();
    timer_.take_ticks();
    if (!std::exchange(has_tried_inotify_, true)) start_watching();
    refresh_all();
  } catch (const Error& error) {
    events_ = {};  // the timer makes up for the events that were not handled
    warn(error.what());
  }
}

void CoverWatch::start_watching() {
  for (const Cover& cover : plan_->covers) covers_[cover.path] = &cover;
  events_ = Fd(kernel::call(SYS_inotify_init1, IN_CLOEXEC | IN_NONBLOCK));
  if (events_.valid() && !watch_directories()) events_ = {};
}

// All the way from the root, because the host can replace any directory on it.
bool CoverWatch::watch_directories() {
  std::set<std::string> directories;
  const auto add_with_parents = [&](std::string_view path) {
    while (directories.emplace(path).second) path = parent_of(path);
  };
  for (const Cover& cover : plan_->covers) add_with_parents(parent_of(cover.path));
  for (const EntryPattern& pattern : plan_->overlay_patterns) directories.insert(pattern.directory);
  const Fd here = open_path(".", O_PATH);
  const bool is_complete = std::all_of(directories.begin(), directories.end(), [&](auto& path) { return watch(path); });
  // The working directory must not stay in the host's tree.
  if (!here.valid() || fchdir(here.get()) != 0) require(chdir("/"), "leave the host's tree");
  return is_complete;
}

// inotify takes only paths, and no path inside leads to the host's directory.
bool CoverWatch::watch(const std::string& directory) {
  const Fd opened = open_on_host(directory);
  if (!opened.valid()) return opened.error() == ENOENT || opened.error() == ENOTDIR || opened.error() == ELOOP;
  const int id = fchdir(opened.get()) == 0 ? inotify_add_watch(events_.get(), ".", IN_CREATE | IN_MOVED_TO) : -1;
  if (id >= 0) watched_[id].insert(directory);
  return id >= 0;
}

Fd CoverWatch::open_inside(std::string_view path, int flags) const {
  return open_resolved(base_, std::string(base_ == AT_FDCWD ? path : relative_to(path, base_path_)).c_str(), flags);
}

Fd CoverWatch::open_on_host(const std::string& path) const {
  return open_resolved(host_root_.get(), ('.' + path).c_str(), O_PATH | O_DIRECTORY);
}

void CoverWatch::read_events() {
  alignas(inotify_event) char buffer[16 << 10];
  const ssize_t length = read(events_.get(), buffer, sizeof buffer);
  for (const char* at = buffer; at < buffer + std::max<ssize_t>(length, 0);) {
    const auto* event = reinterpret_cast<const inotify_event*>(at);
    at += sizeof *event + event->len;
    if ((event->mask & IN_Q_OVERFLOW) != 0) {
      if (!watch_directories()) events_ = {};
      refresh_all();
    } else if ((event->mask & IN_IGNORED) != 0) {
      watched_.erase(event->wd);
    } else if (event->len > 0) {
      for (const std::string& directory : std::set(watched_[event->wd])) notice(directory, event->name);
    }
  }
}

void CoverWatch::notice(const std::string& directory, const std::string& name) {
  const std::string path = join_path(directory, name);
  looked_up_afresh_.erase(path);
  for (const EntryPattern& pattern : plan_->overlay_patterns) {
    if (pattern.directory == directory) refresh_entry(pattern, name);
  }
  const auto beneath = covers_.upper_bound(path);
  if (beneath != covers_.end() && is_beneath(beneath->first, path) && events_.valid() && !watch_directories())
    events_ = {};
  for (auto next = covers_.lower_bound(path); next != covers_.end() && is_within(next->first, path); ++next)
    refresh(*next->second, next->first != path);
}

void CoverWatch::refresh_all() {
  for (const auto& [path, cover] : covers_) refresh(*cover, true);
  for (const EntryPattern& pattern : plan_->overlay_patterns) {
    const auto entries = list_entries_at(open_on_host(pattern.directory).get(), ".");
    for (const auto& [name, type] : entries.value_or(std::vector<DirectoryEntry>())) refresh_entry(pattern, name);
  }
}

void CoverWatch::refresh_entry(const EntryPattern& pattern, const std::string& name) {
  const std::string path = join_path(pattern.directory, name);
  if (!pattern.hides_newcomer(path)) return;
  const auto& [root, overlay] = plan_->layout.enclosing(pattern.directory);
  const std::string own = '.' + join_path(overlay.upper, relative_to(path, root));
  struct stat status {};
  if (overlay.is_kept && fstatat(host_root_.get(), own.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0) {
    if (pattern.has_stand_in && !S_ISDIR(status.st_mode)) return;  // the sandbox's own file is in front of it
    warn(text_of("{} has appeared on the host and is hidden, and with it the sandbox's own until the next launch",
                 path));
  }
  // An overlay remembers that a name was missing, until memory gets short. Nothing can be mounted there before it
  // forgets.
  if (!open_inside(path, O_PATH | O_NOFOLLOW).valid() && looked_up_afresh_.insert(path).second) {
    const long result = child::forget_look_ups(root.c_str());
    if (result < 0)
      warn(text_of("{} has appeared, and cannot be hidden: {}", path, error_text(static_cast<int>(-result))));
  }
  refresh({path}, false);
}

void CoverWatch::refresh(const Cover& cover, bool has_new_parents) {
  const Fd target = open_inside(cover.path, O_PATH | O_NOFOLLOW);
  if (target.error() == ENOENT || target.error() == ENOTDIR) return;
  struct statx file {};
  const long result =
      target.valid() ? kernel::call(SYS_statx, target.get(), "", AT_EMPTY_PATH, STATX_TYPE, &file) : target.get();
  if (result == 0 && (file.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0) return;

  constexpr std::string_view kStates[] = {"hidden", "read-only", "replaced", "kept in its place", "private"};
  const std::string_view state = kStates[static_cast<size_t>(cover.kind)];
  const Status status = result == 0 ? mount_cover(cover, target, S_ISDIR(file.stx_mode)) : check(result, "open");
  if (status.error == ENOENT) return;  // replaced once more, of which there will be news
  if (!status.ok()) {
    return warn(text_of("{} is no longer {}: {}", cover.path, state,
                        status.error == ELOOP ? "a directory above it has become a link" : error_text(status.error)));
  }
  if (!cover.is_mounted) warn(text_of("{} has appeared, and is now {}", cover.path, state));
  if (cover.kind == Cover::Kind::parent_link)
    warn(text_of("{} has been replaced, and what is protected beneath it may have moved out of the cover", cover.path));
  if (cover.kind == Cover::Kind::read_only && S_ISLNK(file.stx_mode))
    warn(text_of("{} has become a link, and what it leads to is not kept read-only", cover.path));

  // A mount point cannot be renamed. This is plainer than the plan's pins, and renames across it fail with EXDEV.
  if (!cover.pinned_beneath || !(has_new_parents || !cover.is_mounted)) return;
  for (std::string_view between = parent_of(cover.path);
       is_beneath(between, *cover.pinned_beneath) && is_beneath(between, base_path_); between = parent_of(between)) {
    const Fd directory = open_inside(between, O_PATH);
    if (!is_mount_root(directory.get()) && !bind_on_itself(directory, 0).ok())
      warn(text_of("{} can be renamed from inside now, with {} in it", between, cover.path));
  }
}

Status CoverWatch::mount_cover(const Cover& cover, const Fd& target, bool is_directory) const {
  if (cover.kind == Cover::Kind::read_only) return bind_on_itself(target, MOUNT_ATTR_RDONLY);
  if (cover.kind == Cover::Kind::parent_link) return bind_on_itself(target, 0);
  const bool is_link = cover.kind == Cover::Kind::link;
  if (is_link || cover.kind == Cover::Kind::text) return mount_on(target, child::make_text_file(cover.text, is_link));
  return mount_on(target, is_directory ? child::make_blank_directory() : child::make_blank_file(null_.get()));
}

void CoverWatch::warn(const std::string& text) {
  if (warnings_.insert(text).second) warn_(text);
}

}  // namespace sbx::run
