#include "control/path_holder.hpp"

#include <poll.h>
#include <sched.h>
#include <sys/socket.h>
#include <unistd.h>

#include <list>

#include "child/mounts.hpp"
#include "child/namespaces.hpp"
#include "child/sandbox_setup.hpp"
#include "control/lender.hpp"
#include "control/mount_point.hpp"
#include "control/protocol.hpp"
#include "query/exposure.hpp"
#include "run/cover_watch.hpp"
#include "run/directories.hpp"
#include "util/files.hpp"

namespace sbx::control {
namespace {

Fd require_open(Fd fd, const char* action, const std::string& path) {
  require(check(fd.get(), action, path.c_str()));
  return fd;
}

Fd open_place(const std::string& path) {
  return require_open(open_resolved(AT_FDCWD, path.c_str(), O_PATH), "open", path);
}

// The supervisor waits for it, and takes a hang-up for a failure.
void answer(int supervisor, const Words& words) {
  if (send_packet(supervisor, words) < 0) shutdown(supervisor, SHUT_RDWR);
}

class PathHolder {
 public:
  PathHolder(const RunningSandbox& running, const AddedPath& wanted, int supervisor)
      : running_(running), wanted_(wanted), supervisor_(supervisor), mount_point_(sandbox_) {}

  // False if the sandbox has it already.
  bool add(int lender) {
    const Host host = inspect_host();
    addition_ = plan_addition(running_, host, wanted_);
    if (addition_.is_missing) run::create_directories({path_}, running_.plan.process().credentials.account);
    if (!addition_.needs_mount) return find_it_there();
    warn_of_exposure(host);
    const SandboxPlan tree{.mounts = addition_.mounts};
    child::SandboxSetup setup(tree);
    plan_watches();
    enter_workshop(Lender::take(lender, -1));

    enter(sandboxes_);
    if (addition_.may_be_there && is_in_view(path_)) return find_it_there();
    std::vector<Fd> copies = copy_kept_mounts();
    enter(workshop_);
    require(setup.build().status);
    for (size_t i = 0; i < copies.size(); ++i) attach(copies[i], open_place(addition_.kept[i]));
    tree_ = require_open(Fd(child::clone_tree(open_place(path_).get(), 0)), "bind", path_);

    enter(sandboxes_);
    put_in_place();
    for (const std::string& warning : addition_.warnings) warn(warning);
    return true;
  }

  // Returns whether the supervisor is still there.
  bool watch_until_told() {
    for (;;) {
      std::vector<pollfd> watched{{supervisor_, POLLIN, 0}};
      for (const Watch& watch : watches_) watched.push_back({watch.service.inside_fd(), POLLIN, 0});
      poll(watched.data(), watched.size(), -1);
      auto next = watched.begin();
      for (Watch& watch : watches_) {
        if ((++next)->revents != 0) watch.service.serve_inside();
      }
      if (const auto packet = watched[0].revents != 0 ? receive_packet(supervisor_) : std::nullopt)
        return !packet->words.empty();
    }
  }

  void take_away() {
    for (Watch& watch : watches_) {
      if (is_watching_ && watch.index == kCovered) watch.service.refresh_all();  // it is about to come into view
    }
    // A program may be in one of the copies by now, and they are what the init looks after.
    for (auto& [original, copy] : kept_) child::attach_at(std::exchange(copy, {}).get(), original.get());
    if (is_attached_ && base_.valid()) detach_whole();
    if (is_attached_ || base_.valid()) unmount(base_.valid() ? base_ : tree_);
    is_attached_ = false;
    tree_ = {};
    base_ = {};
    mount_point_.remove_what_was_made();
    watches_.remove_if([](const Watch& watch) { return watch.index >= kCovered; });
  }

  bool has_more_to_watch() const { return !watches_.empty(); }

 private:
  // Beside the indices of the kept mounts.
  static constexpr size_t kCovered = SIZE_MAX - 1;
  static constexpr size_t kTree = SIZE_MAX;

  struct Watch {
    size_t index;
    SandboxPlan plan;
    run::CoverWatch service;
  };

  void warn(std::string_view text) const { send_packet(supervisor_, {reply::kWarning, std::string(text)}); }

  bool find_it_there() const {
    if (!addition_.caveat.empty()) warn(addition_.caveat);
    return false;
  }

  void warn_of_exposure(const Host& host) {
    if (wanted_.is_writable && link_status_of(join_path(path_, ".git/config")))
      addition_.warnings.push_back(text_of("this lets it write {}/.git, whose hooks your own git runs", path_));
    const query::FileRules rules(*addition_.whole, *host.machine,
                                 query::Coverage(addition_.whole->process(), *host.machine));
    if (const std::string risk = query::Exposure(*host.machine, &rules).of(path_, wanted_.permissions()); !risk.empty())
      addition_.warnings.push_back("this " + risk);
  }

  // While the host's tree is still in view.
  void plan_watches() {
    const auto add = [&](size_t index, const std::string& base, const std::vector<Cover>& covers) {
      Watch& watch = watches_.emplace_back();
      watch.index = index;
      std::ranges::copy_if(covers, std::back_inserter(watch.plan.covers),
                           [&](const Cover& cover) { return is_beneath(cover.path, base); });
      if (index != kTree) {
        watch.plan.layout = sandbox_.layout;
        std::ranges::copy_if(sandbox_.overlay_patterns, std::back_inserter(watch.plan.overlay_patterns),
                             [&](const EntryPattern& pattern) { return is_within(pattern.directory, base); });
      }
      if (!watch.service.open(watch.plan)) watches_.pop_back();
    };
    add(kTree, path_, addition_.covers);
    add(kCovered, path_, addition_.covered);
    for (size_t i = 0; i < addition_.kept.size(); ++i) add(i, addition_.kept[i], addition_.covered);
  }

  void begin_watches() {
    for (auto& [index, plan, service] : watches_) {
      if (index < kCovered) service.keep_to(addition_.kept[index], kept_[index].first.get());
      if (index >= kCovered) service.keep_to(path_, (index == kTree ? tree_ : place_).get());
      require(service.enter_inside());
      require(service.begin_inside({.warn = [this](std::string_view text) { warn(text); }}));
      service.serve_inside();
    }
  }

  // A copy of the host's mounts, in the sandbox's user namespace. The tree is built there, out of the programs' sight.
  void enter_workshop(std::vector<Fd> namespaces) {
    proc_ = require_open(open_path("/proc", O_PATH), "open", "/proc");
    if ((sandbox_.namespaces.flags & CLONE_NEWUSER) != 0)
      require(setns(namespaces.at(0).get(), CLONE_NEWUSER), "enter the sandbox's user namespace");
    sandboxes_ = std::move(namespaces.at(1));
    require(unshare(CLONE_NEWNS), "create a mount namespace");
    require(child::make_mounts_private());
    workshop_ = require_open(open_at(proc_.get(), "self/ns/mnt", O_RDONLY), "open", "a namespace");
    umask(0);
  }

  static void enter(const Fd& mounts) { require(setns(mounts.get(), CLONE_NEWNS), "enter a mount namespace"); }

  void attach(const Fd& mount, const Fd& target) const {
    require(check(child::attach_at(mount.get(), target.get()), "mount in", path_.c_str()));
  }

  std::vector<Fd> copy_kept_mounts() {
    std::vector<Fd> copies;
    for (const std::string& path : addition_.kept) {
      const Fd& original = kept_.emplace_back(open_resolved(AT_FDCWD, path.c_str(), O_PATH), Fd()).first;
      if (!is_mount_root(original.get()))
        fail("{} cannot be added: {} is no longer in its place in the sandbox", path_, path);
      copies.push_back(require_open(Fd(child::clone_tree(original.get(), 0)), "bind", path));
    }
    return copies;
  }

  // The tree comes with all its covers in one step.
  void put_in_place() {
    // An overlay remembers that a name was missing, and would take a directory that is made there for a replacement.
    if (const auto& [root, around] = sandbox_.layout.enclosing(path_); around.kind == Mount::Kind::overlay)
      child::forget_look_ups(root.c_str());
    for (const Symlink& link : addition_.links) mount_point_.make_link(link);
    place_ = mount_point_.make(path_, addition_.mode);
    if (sandbox_.layout.enclosing(path_).second.is_own() && holds_files(place_))
      addition_.warnings.push_back(
          text_of("what the sandbox has itself put in {} is out of sight until this is revoked", path_));
    if (S_ISDIR(addition_.mode)) base_ = require_open(Fd(child::make_blank_directory()), "make a mount for", path_);
    if (base_.valid()) attach(base_, place_);
    attach(tree_, base_.valid() ? base_ : place_);
    is_attached_ = true;
    for (size_t i = 0; i < kept_.size(); ++i)
      kept_[i].second = open_resolved(tree_.get(), std::string(relative_to(addition_.kept[i], path_)).c_str(), O_PATH);
    begin_watches();
    is_watching_ = true;
  }

  static bool holds_files(const Fd& directory, int depth = 8) {
    const auto entries = list_entries_at(directory.get(), ".").value_or(std::vector<DirectoryEntry>());
    return std::ranges::any_of(entries, [&](const DirectoryEntry& entry) {
      const Fd inner = open_at(directory.get(), entry.name.c_str(), O_PATH | O_NOFOLLOW);
      if (!inner.valid() || is_mount_root(inner.get())) return false;
      return S_ISREG(entry.type) || (S_ISDIR(entry.type) && depth > 0 && holds_files(inner, depth - 1));
    });
  }

  void unmount(const Fd& mount) const {
    require(fchdir(proc_.get()), "change to", "/proc");
    // The kernel has dropped it already if the host has removed its place.
    const long result = child::detach(text_of("self/fd/{}", mount.get()).c_str());
    if (result != -EINVAL) require(check(result, "unmount", path_.c_str()));
  }

  // Unmounting would take the tree apart, and a program that is still in it would find what the covers hide. But when
  // a mount point is removed from another namespace, what was mounted there stays whole.
  void detach_whole() {
    constexpr const char* kExit = "revoked";
    const Fd twin(child::make_writable_twin(base_.get()));
    if (twin.error() == EINVAL) return;  // the host has removed its place, to the same effect
    require(check(twin.get(), "take away", path_.c_str()));
    if (mkdirat(twin.get(), kExit, 0) != 0 && errno != EEXIST) require(-1, "take away", path_.c_str());
    const long moved = child::attach_at(tree_.get(), open_at(base_.get(), kExit, O_PATH).get());
    if (moved == -ENOENT) return unmount(tree_);  // the host has removed the directory, so nothing is left in it
    require(check(moved, "take away", path_.c_str()));
    enter(workshop_);
    const Status removed =
        check(kernel::call(SYS_unlinkat, twin.get(), kExit, AT_REMOVEDIR), "take away", path_.c_str());
    enter(sandboxes_);
    require(removed);
  }

  const RunningSandbox& running_;
  const SandboxPlan& sandbox_ = running_.plan.sandbox();
  const AddedPath& wanted_;
  const std::string& path_ = wanted_.path;
  const int supervisor_;
  Addition addition_;
  MountPoint mount_point_;
  Fd proc_;
  Fd sandboxes_;
  Fd workshop_;
  Fd place_;  // what was there before
  Fd base_;   // lies between the two, to give detach_whole a directory that no program can reach
  Fd tree_;
  bool is_attached_ = false;
  bool is_watching_ = false;
  std::vector<std::pair<Fd, Fd>> kept_;  // each original, and its copy in the tree
  std::list<Watch> watches_;
};

}  // namespace

void check_path(const RunningSandbox& running, const AddedPath& wanted, int supervisor) {
  try {
    plan_addition(running, inspect_host(), wanted);
    answer(supervisor, {reply::kNote});
  } catch (const Error& error) {
    answer(supervisor, {reply::kError, error.what()});
  }
}

void hold_path(const RunningSandbox& running, const AddedPath& wanted, int supervisor, int lender) {
  PathHolder holder(running, wanted, supervisor);
  try {
    if (!holder.add(lender)) return answer(supervisor, {reply::kNote});
  } catch (const Error& error) {
    try {
      holder.take_away();
    } catch (const Error&) {  // the first one is the cause
    }
    return answer(supervisor, {reply::kError, error.what()});
  }
  answer(supervisor, {reply::kDone});
  for (bool is_needed = true; is_needed;) {
    is_needed = holder.watch_until_told();
    try {
      holder.take_away();
      answer(supervisor, {reply::kDone});
      is_needed = is_needed && holder.has_more_to_watch();
    } catch (const Error& error) {
      answer(supervisor, {reply::kError, error.what()});
    }
  }
}

}  // namespace sbx::control
