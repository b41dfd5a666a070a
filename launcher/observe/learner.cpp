#include "observe/learner.hpp"

#include <linux/capability.h>
#include <unistd.h>

#include <algorithm>

#include "confine/builtin_grants.hpp"
#include "host/local.hpp"
#include "query/known_files.hpp"
#include "query/verdict.hpp"
#include "util/files.hpp"

namespace sbx::observe {
namespace {

using enum Promise;
using kernel::SyscallSet;

bool is_always_granted(const FileAccess& access) {
  return S_ISCHR(access.file.st_mode) && is_always_granted_path(access.path);
}

// Whether it worked only because root overrides permissions.
bool takes_override(const FileAccess& access) {
  struct stat subject = access.file;
  if (geteuid() != 0 || (access.changes_entry && fstat(access.directory.get(), &subject) != 0)) return false;
  const unsigned wanted = access.changes_entry || access.needs.has(Permission::write) ? S_IWOTH
                          : access.needs.empty()                                      ? 0
                                                                                      : S_IROTH;
  const unsigned shift = subject.st_uid == 0 ? 6 : subject.st_gid == getegid() ? 3 : 0;
  return (subject.st_mode >> shift & wanted) != wanted;
}

}  // namespace

Policy Learner::baseline(bool with_serving) {
  Policy policy;
  if (with_serving) policy.serving.emplace();
  policy.add_promises(stdio);
  policy.best_effort = true;
  return policy;
}

Observation Learner::observation(const Policy& /*policy*/) const { return {{}, true}; }

void Learner::begin(const Policy& /*policy*/, const Plan& plan) {
  for (const std::string& script : plan.process().program.scripts) scripts_.insert(resolve_path(script).path);
  if (plan.process().serving) injector_ = plan.process().serving->library;
  for (const UnenforcedRule& rule : plan.findings().unenforced) {
    if (rule.rule.ends_with("for serving")) fail("{}", rule.with_remedy());
  }
}

void Learner::see(const Notification& notification) {
  const Call& call = notification.call;
  record(notification);
  const bool accepts = call.is("accept") || call.is("accept4");
  usage_.evades_injector =
      usage_.evades_injector || (accepts && (call.arguments[2] & serving::kPassMask) != serving::kPass);
  if (!notification.serving_abi) return;
  if (!serving_) {
    serving_ = std::make_unique<Learner>(nullptr);
    serving_->injector_ = injector_;
  }
  serving_->usage_.lacks_landlock = *notification.serving_abi == 0;
  if (accepts) serving_->usage_.promises |= protocol_of(call) == Protocol::local ? unix_sockets : inet;
  serving_->record(notification);
}

void Learner::record(const Notification& notification) {
  constexpr auto kOpens = SyscallSet::of("open openat creat");
  static const SyscallSet kWithPaths = file_calls(false);
  const Call& call = notification.call;
  if (notification.outcome == seccomp::kAllow || is_only_tried(call, notification.outcome)) return;
  self_ = notification.self;
  if (protocol_of(call) == Protocol::netlink) return void(usage_.promises |= lists_interfaces(call) ? route : stdio);
  if (const auto access = socket_access_of(call)) return see_socket(call, *access);
  see_privilege(call);
  if (kWithPaths.has(call.id)) {
    const std::vector<FileAccess> accesses = files_.look_up(call, FileView::named_by(call));
    for (const FileAccess& access : accesses) see_file(call, access);
    if (!kOpens.has(call.id) && !accesses.empty() && std::ranges::all_of(accesses, is_harmless_probe)) return;
  }
  // Under rpath, Landlock judges opens, so what they need follows from their files.
  kOpens.has(call.id) ? void(usage_.promises |= rpath) : void(samples_.try_emplace(signature_of(call, self_), call));
}

void Learner::see_file(const Call& call, const FileAccess& access) {
  if (!access.is_possible() || is_always_granted(access) || access.path == injector_) return;
  if (is_harmless_probe(access)) return see_probe(access);
  if (takes_override(access)) usage_.capabilities |= 1 << CAP_DAC_OVERRIDE;
  if (access.path == "/dev/ptmx" || is_within(access.path, "/dev/pts")) return void(usage_.promises |= tty);
  // Only a rule for all of /proc holds for every process. It would be too much to give for writing.
  if (is_within(access.path, "/proc/self") && !access.needs.empty() && !access.needs.has_any(kModifying)) {
    const bool is_first = static_cast<uint32_t>(call.process()) == self_.pid;
    return is_first ? void(usage_.promises |= vminfo) : void(usage_.paths["/proc"] |= kRead);
  }
  // A file that is written afresh may well be missing next time.
  const bool is_stored =
      S_ISREG(access.file.st_mode) && !is_within(access.path, "/proc") && !is_within(access.path, "/sys");
  const bool makes_it = access.changes_entry || (access.may_create && access.replaces_content && is_stored);
  if (access.needs.has(Permission::write)) usage_.promises |= wpath;
  if (makes_it || access.needs.has(Permission::create)) usage_.promises |= cpath;
  if (makes_it) usage_.created.insert(access.path);
  if (!access.needs.empty() && !(access.needs == kRead && scripts_.contains(access.path)))
    usage_.paths[access.path] |= access.needs;
}

void Learner::see_probe(const FileAccess& access) {
  const auto source = access.needs == kRead ? query::source_of_cached(access.path) : std::nullopt;
  if (source && status_of(*source)) usage_.paths[resolve_path(*source).path] |= kRead;
  if (!access.changes_entry) return;
  std::string_view place = access.path;
  while (query::is_probed(parent_of(place), true)) place = parent_of(place);
  usage_.left_out.emplace(place);
}

void Learner::see_socket(const Call& call, const SocketAccess& access) {
  constexpr uint16_t kFirstUnprivilegedPort = 1024;
  if (const auto& to = access.endpoint) {
    if (access.is_look_up()) return void(usage_.promises |= dns);
    if (!access.is_tcp && !access.binds) return;  // getaddrinfo sorts addresses that way
    usage_.promises |= inet;
    if (access.is_tcp) (access.binds ? usage_.bound : usage_.connected).insert(to->port);
    if (access.binds && to->port != 0 && to->port < kFirstUnprivilegedPort && geteuid() == 0)
      usage_.capabilities |= 1 << CAP_NET_BIND_SERVICE;
    return;
  }
  if (access.name.starts_with('@')) return void(usage_.promises |= unix_sockets);
  const auto file = files_.look_up(call, access.name, socket_file_access(access.binds));
  if (!file || is_harmless_probe(*file) || !file->is_possible()) return;
  usage_.promises |= unix_sockets;
  access.binds ? void(usage_.created.insert(file->path)) : void(usage_.paths[file->path] |= Permission::write);
}

void Learner::see_privilege(const Call& call) {
  constexpr auto kUserChanges = SyscallSet::of("setuid setreuid");
  constexpr auto kGroupChanges = SyscallSet::of("setgid setregid setgroups");
  constexpr auto kOwnerChanges = SyscallSet::of("chown lchown fchown fchownat");
  if (geteuid() != 0) return;
  const bool leaves_root = call.number_at(0) > 0;
  if (leaves_root && (kUserChanges.has(call.id) || call.is("setresuid")))
    usage_.capabilities |= 1 << CAP_SETUID | 1 << CAP_KILL;
  if (leaves_root && (kGroupChanges.has(call.id) || call.is("setresgid"))) usage_.capabilities |= 1 << CAP_SETGID;
  if (kOwnerChanges.has(call.id) && call.number_at(call.is("fchownat") ? 2 : 1) > 0)
    usage_.capabilities |= 1 << CAP_CHOWN;
}

// Calls that only one promise allows come first, so that the others can make do with what those brought.
void Learner::add_promises_for_calls(Promises among) {
  for (const bool only_forced : {true, false}) {
    for (const auto& [signature, call] : samples_) {
      const auto added = query::promises_that_allow({seccomp::Facts(usage_.promises | stdio)}, call, self_, among);
      if (!added) usage_.calls.add(call.id);
      if (!added ||
          (only_forced && query::outcome_of({seccomp::Facts(among - *added)}, call, self_) == seccomp::kAllow))
        continue;
      usage_.promises |= *added;
    }
  }
  usage_.promises |= stdio;
  if (usage_.promises.has(exec)) usage_.promises |= rpath;
}

void Learner::finish_serving() {
  Usage& later = serving_->usage_;
  serving_->add_promises_for_calls(usage_.promises);
  later.calls.for_each([this](kernel::SyscallId call) { usage_.calls.add(call); });
  // What the start has made may have another name next time.
  for (const auto& [path, permissions] : later.paths) {
    if (const auto made = find_enclosing(usage_.created, path); made != usage_.created.end())
      later.created.insert(*made);
  }
  usage_.serving = std::make_shared<Usage>(later);
}

void Learner::finish(bool /*succeeded*/) {
  if (serving_) usage_.promises |= serving_->usage_.promises;
  add_promises_for_calls();
  if (serving_) finish_serving();
  conclude_(usage_);
}

}  // namespace sbx::observe
