#include "preload/narrowing.hpp"

#include <linux/futex.h>
#include <linux/sched.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <new>

#include "confine/environment.hpp"
#include "confine/landlock_needs.hpp"
#include "confine/rulesets.hpp"
#include "confine/wire.hpp"
#include "kernel/signal_mask.hpp"
#include "kernel/threads.hpp"
#include "preload/entry.hpp"

namespace sbx::serving {
namespace {

using kernel::call;

char remembered[wire::kLongestVariable];
char notify_socket[128];  // no socket has a longer name

// One of these, or the id of the process in which a thread is at it. A child that is forked meanwhile takes over.
constexpr int kNotYet = 0;
constexpr int kDone = -1;
int state = kNotYet;

// A coroutine's stack may have no room for it, and the injector has no initialisers.
template <typename T, typename... Arguments>
T& off_stack(Arguments... arguments) {
  alignas(T) static char room[sizeof(T)];
  return *new (room) T(arguments...);
}

// The filter answers seccomp(BADGE) with this, so that a program that is executed later does not narrow again, and use
// up Landlock's 16 layers.
constexpr int kBadgeError = EALREADY;

uint32_t badge_of(std::string_view text) {
  uint32_t hash = 2166136261;
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 16777619;
  return hash | 1U << 31;
}

Status install_with_badge(uint32_t badge, std::span<const sock_filter> code) {
  static sock_filter whole[BPF_MAXINSNS];
  const sock_filter answer[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_seccomp, 0, 3),
                                BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args)),
                                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, badge, 0, 1),
                                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | kBadgeError)};
  size_t size = 0;
  for (const std::span<const sock_filter> part : {std::span<const sock_filter>(answer), code}) {
    for (const sock_filter& instruction : part) whole[size++] = instruction;
  }
  return seccomp::install({whole, code.empty() ? 0 : size}, true);
}

// A thread that has just been joined takes a moment more to go.
bool stays_threaded() {
  constexpr int kMostLooks = 10;
  constexpr timespec kPause{0, 1'000'000};
  for (int look = 0; look < kMostLooks; ++look) {
    if (!kernel::has_other_threads()) return false;
    call(SYS_nanosleep, &kPause, nullptr);
  }
  return true;
}

Status enforce_paths(const wire::Message& message, const Layers& layers, bool all_threads) {
  Rulesets rulesets;
  SBX_TRY(rulesets.begin(message.confinement, layers, false));
  if (message.confinement.notifies) SBX_TRY(rulesets.add_notify_socket(notify_socket));
  auto& grants = off_stack<wire::GrantReader>(message.grants);
  for (Grant grant; !grants.done();) {
    SBX_TRY(grants.next(grant));
    // A process that serves already may have put a link there.
    grant.resolved = !std::string_view(grant.path).starts_with("/proc/");
    // To go without a rule is only narrower.
    if (const Status added = rulesets.add(grant); !added.ok()) report("warning: while serving, ", added);
  }
  return rulesets.enforce_first(all_threads);
}

Status narrow(std::string_view text) {
  const uint32_t badge = badge_of(text);
  if (call(SYS_seccomp, badge, 0, nullptr) == -kBadgeError) return {};
  wire::Message message;
  SBX_TRY(wire::decode_serving(text, message));
  const Confinement& confinement = message.confinement;
  const Manner& manner = message.manner;

  int abi = manner.filter_only ? 0 : std::max(landlock::query_abi(), 0);
  const bool reaches_all_threads = abi >= landlock::kAbiForThreads;
  const char* lack = "while serving, without Landlock";
  if (abi > 0 && !reaches_all_threads && stays_threaded()) {
    abi = 0;
    lack = "while serving: this process has threads, and for those it takes Landlock ABI 8 (Linux 7.0)";
  }
  if (abi == 0 && !manner.audited) {
    for_each_rule_that_needs_landlock(confinement, false, [&](const char* rule) {
      confinement.best_effort ? warn_of({rule, lack}) : exit_unless_ok({rule, lack});
    });
  }
  const Layers layers = layers_for(confinement, abi);
  if (!manner.audited) SBX_TRY(enforce_paths(message, layers, reaches_all_threads));
  if (!manner.observed)
    return install_with_badge(badge, compile(filter_for(confinement, layers), off_stack<seccomp::Assembler>()));
  SBX_TRY(check(call(SYS_seccomp, kMark, abi, nullptr), "reach the observer"));
  constexpr sock_filter kAllowAll[] = {BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  return install_with_badge(badge, kAllowAll);
}

}  // namespace

Status remember(std::string_view text, char** environment) {
  const char* const socket = find_variable(environment, kNotifyVariable);
  if (socket != nullptr && TextWriter(notify_socket).put(socket).overflowed()) notify_socket[0] = '\0';
  return TextWriter(remembered).put(text).overflowed() ? Status{"read SBX_SERVING: it is too long"} : Status{};
}

void narrow_once() {
  if (__atomic_load_n(&state, __ATOMIC_ACQUIRE) == kDone) return;
  // Neither a handler that accepts nor a cancellation may find it half done.
  uint64_t mask = 0;
  kernel::change_mask(SIG_SETMASK, kernel::kEverySignal, &mask);
  const auto self = static_cast<int>(call(SYS_getpid));
  for (int seen = 0; (seen = __atomic_load_n(&state, __ATOMIC_ACQUIRE)) != kDone;) {
    if (seen == self) {
      call(SYS_futex, &state, FUTEX_WAIT_PRIVATE, seen, nullptr);
    } else if (__atomic_compare_exchange_n(&state, &seen, self, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
      exit_unless_ok(narrow(remembered));
      __atomic_store_n(&state, kDone, __ATOMIC_RELEASE);
      call(SYS_futex, &state, FUTEX_WAKE_PRIVATE, INT_MAX);
    }
  }
  kernel::change_mask(SIG_SETMASK, mask);
}

}  // namespace sbx::serving
