#include "observe/listener.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <charconv>
#include <csignal>

#include "confine/stage_two.hpp"
#include "query/verdict.hpp"
#include "util/passing.hpp"
#include "util/strings.hpp"

namespace sbx::observe {
namespace {

constexpr int kProceed = -1;
constexpr unsigned long kSetListenerFlags = 0x40082104;
constexpr unsigned long kWakeOnSameCpu = 1;

bool would_survive_sigsys(const Call& call) {
  uint64_t handled = 0;
  for (const char* key : {"SigBlk", "SigIgn", "SigCgt"}) {
    const std::string digits = call.status(key);
    uint64_t mask = ~uint64_t{0};
    std::from_chars(digits.data(), digits.data() + digits.size(), mask, 16);
    handled |= mask;
  }
  return (handled >> (SIGSYS - 1) & 1) != 0;
}

// As the process itself would find it out. Most calls do not depend on it.
seccomp::Identity identity_of(const Call& call) {
  constexpr auto kDependent =
      kernel::SyscallSet::of("kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo prlimit64 setresuid setresgid");
  if (!kDependent.has(call.id)) return {};
  const auto number = [&](const char* key, bool is_last) {
    const std::string line = call.status(key);
    const auto fields = split(line, "\t");
    return static_cast<uint32_t>(
        fields.empty() ? 0 : parse_number(is_last ? fields.back() : fields.front(), UINT32_MAX).value_or(0));
  };
  return {number("NStgid", true), number("Uid", false), number("Gid", false)};
}

}  // namespace

Listener::Listener(const ProcessPlan& plan, Fd fd, const seccomp::Identity& self)
    : plan_(plan),
      fd_(std::move(fd)),
      self_(self),
      exact_(layers_for(plan.confinement, plan.landlock_abi).selection),
      guards_(layers_for({.allowed_calls = plan.confinement.allowed_calls,
                          .network = plan.confinement.network,
                          .own_pids = plan.confinement.own_pids},
                         0)
                  .selection) {
  state_->loading = plan.layers.selection.facts.has(seccomp::Fact::loading);
  ioctl(fd_.get(), kSetListenerFlags, kWakeOnSameCpu);  // faster, where the kernel has it
}

bool Listener::has_ended() const {
  pollfd watched{fd_.get(), POLLIN, 0};
  return poll(&watched, 1, 0) > 0 && (watched.revents & POLLIN) == 0;
}

void Listener::serve(const Witness& witness) {
  state_->notice = {};
  if (ioctl(fd_.get(), SECCOMP_IOCTL_NOTIF_RECV, &state_->notice) == 0) answer(witness);  // else interrupted meanwhile
}

void Listener::serve_until_evaded() {
  while (!state_->was_evaded) {
    state_->notice = {};
    if (ioctl(fd_.get(), SECCOMP_IOCTL_NOTIF_RECV, &state_->notice) == 0) {
      answer({});
    } else if (const int error = errno; error != EINTR) {
      if (error != ENOENT || has_ended()) return;
      state_->was_evaded = !state_->loading;  // the loader's calls are diverted too
    }
  }
}

void Listener::blame(run::Outcome& outcome) const {
  using End = run::Outcome::End;
  if (state_->was_evaded && outcome.end <= End::signal) {
    outcome = {.end = End::signal, .signal = SIGSYS, .usage = outcome.usage};
  } else if (!state_->has_killed) {
    return;
  }
  const bool had_to_kill = state_->had_to_kill && outcome.end <= End::signal;
  if (had_to_kill && outcome.signal == SIGKILL) outcome.signal = SIGSYS;
  if (outcome.blame(End::violation, SIGSYS) || (had_to_kill && outcome.blame(End::violation, SIGKILL)))
    outcome.call = state_->fatal_call;
}

void Listener::answer(const Witness& witness) {
  const seccomp_notif notice = state_->notice;
  const bool is_native = notice.data.arch == kernel::audit_arch(kernel::kNativeArch);
  const auto id = is_native ? kernel::syscall_with_number(kernel::kNativeArch, static_cast<uint32_t>(notice.data.nr))
                            : std::nullopt;
  Call call{{id.value_or(0)}, static_cast<pid_t>(notice.pid)};
  std::copy_n(notice.data.args, call.arguments.size(), call.arguments.begin());

  int error = id ? verdict_on(call, witness) : is_native ? ENOSYS : seccomp::kViolation;
  if (error == seccomp::kViolation) {
    error = EPERM;
    // While the notice is valid, the thread's id is still that thread's.
    const bool kills = plan_.confinement.penalty == Penalty::kill;
    if (kills && ioctl(fd_.get(), SECCOMP_IOCTL_NOTIF_ID_VALID, &notice.id) == 0) {
      state_->has_killed = true;
      state_->fatal_call = id;
      kill_for_violation(call);
    }
  }
  seccomp_notif_resp response{notice.id, 0, error == kProceed ? 0 : -error,
                              error == kProceed ? uint32_t{SECCOMP_USER_NOTIF_FLAG_CONTINUE} : 0};
  ioctl(fd_.get(), SECCOMP_IOCTL_NOTIF_SEND, &response);
}

// What is absent under the policy is absent here too, so that the program's fallbacks are what is seen.
uint8_t Listener::upheld_part_of(uint8_t outcome, const Call& call) const {
  const Observation& observation = plan_.observation.value();
  if (outcome == seccomp::kAllow || (!observation.audits && !observation.is_unconfined) || call.is("openat2"))
    return outcome;
  const uint8_t guarded = query::outcome_of(guards_, call, self_);
  return observation.audits || guarded == ENOSYS ? guarded : seccomp::kAllow;
}

void Listener::note_serving(const Call& call) {
  const uint64_t filters = parse_number(call.status("Seccomp_filters"), UINT32_MAX).value_or(0);
  state_->filters_before_serving = std::min(filters, state_->filters_before_serving.value_or(filters));
  state_->serves_without_landlock = state_->serves_without_landlock || call.arguments[1] == 0;
}

// In doubt, it serves.
std::optional<int> Listener::serving_abi_of(const Call& call) const {
  const std::optional<uint64_t> before = state_->filters_before_serving;
  if (!before || parse_number(call.status("Seccomp_filters"), UINT32_MAX).value_or(UINT64_MAX) <= *before)
    return std::nullopt;
  return state_->serves_without_landlock ? 0 : std::max(plan_.landlock_abi, 1);
}

int Listener::verdict_on(const Call& call, const Witness& witness) {
  if (call.is("seccomp") && call.arguments[0] == stage_two::kMark) {
    state_->loading = false;
    return 0;
  }
  if (call.is("seccomp") && call.arguments[0] == serving::kMark && plan_.serving) {
    note_serving(call);
    return 0;
  }
  uint8_t outcome = query::outcome_of(state_->loading ? plan_.layers.selection : exact_, call, self_);
  const std::optional<int> serving_abi = serving_abi_of(call);
  if (serving_abi && outcome != seccomp::kViolation) {
    const Layers second = layers_for(plan_.serving.value().confinement, *serving_abi == 0 ? 0 : plan_.landlock_abi);
    if (const uint8_t narrower = query::outcome_of(second.selection, call, identity_of(call));
        narrower != seccomp::kAllow)
      outcome = narrower;
  }
  const uint8_t upheld = upheld_part_of(outcome, call);
  witness ? witness({call, outcome, upheld != seccomp::kAllow, self_, state_->loading, serving_abi})
          : void(++state_->unwitnessed);
  if (upheld != seccomp::kAllow) return upheld;
  // With a listener of its own, the program could answer for a dead observer.
  return call.is("seccomp") && (call.arguments[1] & SECCOMP_FILTER_FLAG_NEW_LISTENER) != 0 ? EBUSY : kProceed;
}

void Listener::kill_for_violation(const Call& call) {
  const bool survives = would_survive_sigsys(call);
  state_->had_to_kill = state_->had_to_kill || survives;
  kernel::call(SYS_tgkill, call.process(), call.thread, survives ? SIGKILL : SIGSYS);
}

bool may_receive_calls() { return ioctl(-1, SECCOMP_IOCTL_NOTIF_RECV, nullptr) < 0 && errno == EBADF; }

void receive_listener(const ProcessPlan& plan, const Fd& socket, std::optional<Listener>& listener) {
  seccomp::Identity self;
  Fd fd = recv(socket.get(), &self, sizeof self, 0) == sizeof self ? receive_descriptor(socket.get()) : Fd();
  if (fd.valid()) listener.emplace(plan, std::move(fd), self);
}

}  // namespace sbx::observe
