#include "observe/detector.hpp"

#include <linux/netlink.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "host/local.hpp"
#include "query/known_files.hpp"
#include "query/verdict.hpp"
#include "run/probes.hpp"
#include "util/files.hpp"

namespace sbx::observe {
namespace {

using query::Attempt;
using query::Syscall;

constexpr size_t kMostRecent = 4096;
constexpr size_t kMostSockets = 100'000;

std::string family_of(const Call& call) {
  switch (call.number_at(0)) {
    case AF_UNIX: return "AF_UNIX";
    case AF_INET: return "AF_INET";
    case AF_INET6: return "AF_INET6";
    case AF_NETLINK: return "AF_NETLINK";
    default: return text_of("family={}", call.number_at(0));
  }
}

// What tells one use of a many-sided call from another.
std::string detail_of(const Call& call) {
  if (call.is("socket") || call.is("socketpair")) return family_of(call);
  if (call.is("mmap") || call.is("mprotect")) return "PROT_EXEC";
  if (call.is("ioctl") || call.is("fcntl")) return text_of("{:#x}", static_cast<uint32_t>(call.arguments[1]));
  return call.is("prctl") ? std::to_string(call.number_at(0)) : "";
}

bool is_terminal(std::string_view path) {
  return path.starts_with("/dev/pt") || path.starts_with("/dev/tty") || path == "/dev/console";
}

query::Coverage coverage_with_streams(const Plan& plan) {
  query::Coverage coverage(plan.process(), this_machine());
  std::vector<int> inherited{STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
  inherited.insert(inherited.end(), plan.process().invocation.kept_fds.begin(),
                   plan.process().invocation.kept_fds.end());
  for (const int fd : inherited) {
    const auto file = status_of(path_of_descriptor(fd));
    if (!file || S_ISDIR(file->st_mode)) continue;
    const int mode = fcntl(fd, F_GETFL) & O_ACCMODE;
    const Permissions reading = mode == O_WRONLY ? Permissions() : kRead;
    coverage.add_inherited(read_link(path_of_descriptor(fd)), mode == O_RDONLY ? reading : reading | Permission::write);
  }
  return coverage;
}

}  // namespace

Observation Detector::observation(const Policy& policy) const {
  const bool conceals = !policy.hide.empty() || policy.private_root || policy.private_tmp || policy.private_dev ||
                        policy.home != HomeMode::host;
  kernel::SyscallSet watched = file_calls(conceals);
  kSocketCalls.for_each([&](kernel::SyscallId call) { watched.add(call); });
  return {.watched = watched, .audits = audits_};
}

void Detector::begin(const Policy& policy, const Plan& plan) {
  plan_ = &plan.process();
  Host host = inspect_host();
  if (!plan.findings().unenforced.empty() && plan.sandbox().namespaces.flags == 0)
    host.no_namespaces = run::probe_namespaces(host);
  diagnosis_.emplace(policy, host, plan, coverage_with_streams(plan), query::Breadth::foresighted);
  policy_ = &policy;
  if (const auto& serving = plan_->serving) {
    serving_.emplace(policy, host, [&](const Plan& later) {
      query::Coverage coverage = coverage_with_streams(later);
      if (!serving->library.empty()) coverage.add_inherited(serving->library, kRead);
      return coverage;
    });
  }
  files_.follows_broken_links = !plan.sandbox().mounts.steps.empty();
}

void Detector::finish(bool succeeded) {
  for (Audience* audience : audiences_) audience->finish(succeeded, *diagnosis_);
}

void Detector::announce(const std::optional<Denial>& denial, const Call& call) const {
  if (!denial || (is_cured_ && is_cured_(*denial))) return;
  for (Audience* audience : audiences_)
    audience->tell(*denial, [&] { return Actor{call.process(), call.status("Name")}; });
}

bool Detector::is_fatal(const Notification& notification) const {
  return notification.outcome == seccomp::kViolation && plan_->confinement.penalty == Penalty::kill;
}

std::optional<Denial> Detector::diagnose(const Notification& notification, Attempt attempt, Denial denial) {
  attempt.calls.push_back(notification.call);
  attempt.loading = notification.loading;
  attempt.self = notification.self;
  std::optional<query::Remedy> remedy = diagnosis_->of(attempt);
  if (notification.serving_abi)
    remedy = query::cure_while_serving(*policy_, std::move(remedy), serving_.value().of(attempt));
  if (!remedy) return std::nullopt;
  const bool is_enforced = !audits_ || notification.is_refused || remedy->is_by_view;
  const std::string call(notification.call.name());
  return Denial{call,
                denial.verb.empty() ? call : denial.verb,
                std::move(denial.target),
                std::move(*remedy),
                is_fatal(notification) ? Weight::real : denial.weight,
                is_enforced,
                notification.serving_abi.has_value()};
}

void Detector::see(const Notification& notification) {
  const Call& call = notification.call;
  if (notification.outcome == ENOSYS) return;  // as on an older kernel
  if (std::vector<FileAccess> named = FileView::named_by(call); !named.empty())
    return see_file_call(notification, std::move(named));
  if (const auto access = socket_access_of(call))
    return announce(access->endpoint ? of_endpoint(notification, *access) : of_local_socket(notification, *access),
                    call);
  if (notification.outcome != seccomp::kAllow) announce(of_bare_call(notification), call);
}

void Detector::see_file_call(const Notification& notification, std::vector<FileAccess> named) {
  const Call& call = notification.call;
  const bool changes_names = named[0].changes_entry || named[0].may_create;
  if (const auto now = std::chrono::steady_clock::now();
      named[0].changes_entry || now > recent_until_ || recent_.size() > kMostRecent) {
    recent_.clear();
    recent_until_ = now + std::chrono::seconds(1);
  }
  const uint64_t kind[] = {call.id,
                           notification.outcome,
                           notification.loading,
                           notification.serving_abi.has_value(),
                           named[0].needs.bits(),
                           named[0].follows_link};
  const std::string key = std::string(reinterpret_cast<const char*>(kind), sizeof kind) + named[0].path;
  if (const auto known = changes_names ? recent_.end() : recent_.find(key); known != recent_.end())
    return announce(known->second, call);

  std::vector<FileAccess> accesses = files_.look_up(call, std::move(named));
  const bool lasts = !changes_names && !accesses.empty() && accesses[0].error == 0;
  const std::optional<Denial> denial = of_files(notification, std::move(accesses));
  if (lasts) recent_[key] = denial;
  announce(denial, call);
}

std::optional<Denial> Detector::of_files(const Notification& notification, std::vector<FileAccess> accesses) {
  const bool is_refused = notification.outcome != seccomp::kAllow;
  if (accesses.empty()) return is_refused ? of_bare_call(notification) : std::nullopt;
  // Had it been denied the cached copy, it would have gone on to the source.
  const auto source = audits_ && accesses[0].needs == kRead && accesses[0].error == 0
                          ? query::source_of_cached(accesses[0].path)
                          : std::nullopt;
  if (auto instead = source ? files_.look_up(notification.call, *source, {Verb::read, kRead}) : std::nullopt)
    accesses[0] = std::move(*instead);
  Attempt attempt;
  for (const FileAccess& access : accesses) attempt.files.push_back(files_.question_for(access));
  attempt.is_first_process = is_within(accesses[0].path, "/proc/self") &&
                             static_cast<uint32_t>(notification.call.process()) == notification.self.pid;
  // It would not get past its loader.
  if (is_refused && accesses.back().is_dynamic_program) attempt.calls.push_back(Syscall::of("mmap", {0, 0, PROT_EXEC}));
  std::optional<Denial> denial = diagnose(notification, std::move(attempt),
                                          {.verb = std::string(name_of(accesses[0].verb)), .target = accesses[0].path});
  if (!denial || !denial->is_enforced) files_.note_done(accesses);
  const bool is_fallback = seeks_temporary_place(notification.call, accesses[0], denial && denial->is_enforced);
  if (!denial || is_fatal(notification)) return denial;

  const FileAccess& first = accesses[0];
  const bool is_violation = notification.outcome == seccomp::kViolation;
  // It gets another error than it would have, which ends a search along PATH.
  const bool is_moot = !denial->remedy.is_by_view && !first.is_possible();
  const bool is_soft = is_refused && !is_violation && first.needs.empty();
  // Nothing fails during an audit, so nothing would show later that it did matter.
  const bool is_slight =
      audits_ ? (is_moot && !is_violation) || (first.verb == Verb::stat && !is_refused)
              : (is_moot && first.verb != Verb::execute) || is_soft || (first.verb == Verb::stat && !is_refused);
  if (!audits_ && is_cosmetic(first)) denial->weight = Weight::optional;
  if (is_slight || is_fallback || std::ranges::all_of(accesses, is_harmless_probe)) denial->weight = Weight::probe;
  return denial;
}

// A program that is denied a new file in /tmp goes on to try other directories, down to its own.
bool Detector::seeks_temporary_place(const Call& call, const FileAccess& access, bool is_denied) {
  if (call.thread == seeker_ && access.must_be_new) return true;
  if (call.thread == seeker_) seeker_ = 0;
  if (is_denied && access.must_be_new && std::ranges::count(temporary_directories(), parent_of(access.path)) > 0)
    seeker_ = call.thread;
  return false;
}

// Under an audit it has a socket that it would not have got.
Attempt Detector::attempt_on_socket(const Notification& notification) const {
  const Protocol protocol = protocol_of(notification.call);
  Attempt attempt{.meant = protocol == Protocol::local ? Promise::unix_sockets : Promise::inet};
  if (audits_ && protocol != Protocol::other) {
    attempt.calls.push_back(
        Syscall::of("socket", {protocol == Protocol::local ? uint64_t{AF_UNIX} : AF_INET,
                               static_cast<uint64_t>(protocol == Protocol::udp ? SOCK_DGRAM : SOCK_STREAM)}));
  }
  return attempt;
}

std::optional<Denial> Detector::of_endpoint(const Notification& notification, const SocketAccess& access) {
  const Call& call = notification.call;
  const Endpoint& endpoint = access.endpoint.value();
  if (access.is_look_up()) last_to_look_up_ = {call.process(), call.status("Name")};
  if (relay_ != nullptr) relay_->catch_up();
  const auto known = names_.find(endpoint.address);
  const std::string host = known != names_.end() ? known->second : endpoint.address.text();
  Attempt attempt = attempt_on_socket(notification);
  attempt.port = {endpoint, host, access.binds, access.is_tcp, [&] {
                    if (relay_ != nullptr && relay_->has_admitted(endpoint)) return true;
                    return has_listener("/proc/self/net", endpoint.port) &&
                           !has_listener(call.proc("net"), endpoint.port);
                  }};
  // Resolvers bind to any port, and connect to each address that they have found so as to sort them.
  const bool is_resolvers =
      access.is_look_up() || (!access.is_tcp && (access.binds ? endpoint.port == 0 : last_to_look_up_.pid != 0));
  if (is_resolvers) attempt.meant = Promise::dns;
  auto denial = diagnose(notification, std::move(attempt), {.target = HostRule{{}, host, endpoint.port}.text()});
  if (denial && !denial->remedy.hosts.empty() && !(audits_ && denial->is_enforced) && relay_ != nullptr)
    relay_->admit(endpoint);
  return denial;
}

std::optional<Denial> Detector::of_local_socket(const Notification& notification, const SocketAccess& access) {
  const Call& call = notification.call;
  Attempt attempt = attempt_on_socket(notification);
  if (bound_inside_.size() > kMostSockets) bound_inside_.clear();
  if (access.name.starts_with('@')) {
    if (access.binds) bound_inside_.insert(access.name);
    auto denial = diagnose(notification, std::move(attempt), {.target = access.name});
    const bool is_scoped = (plan_->layers.handled.scopes & landlock::kScopeAbstractSockets) != 0;
    if (denial || !is_scoped || bound_inside_.contains(access.name) ||
        !has_abstract_socket(call.proc("net"), access.name))
      return denial;
    return Denial{"connect",        "connect",
                  access.name,      {.advice = "path rules close the abstract sockets of programs outside"},
                  Weight::optional, !audits_};
  }
  const auto file = files_.look_up(call, access.name, socket_file_access(access.binds));
  if (!file) return diagnose(notification, std::move(attempt), {.target = access.name});
  if (access.binds || !bound_inside_.contains(file->path)) attempt.files.push_back(files_.question_for(*file));
  auto denial = diagnose(notification, std::move(attempt), {.target = file->path});
  if (access.binds && (!denial || !denial->is_enforced)) bound_inside_.insert(file->path);
  if (denial && !is_fatal(notification) &&
      (is_harmless_probe(*file) || (!denial->remedy.is_by_view && !file->is_possible())))
    denial->weight = Weight::probe;
  return denial;
}

// Nothing if it is better judged by what the socket is used for.
std::optional<Denial::Weight> Detector::weight_of_new_socket(const Notification& notification) const {
  constexpr int kAsForNameCache = SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK;
  const Call& call = notification.call;
  const int family = call.number_at(0);
  const bool is_routing = family == AF_NETLINK && call.number_at(2) == NETLINK_ROUTE;
  const bool is_usual = is_routing || family == AF_UNIX || family == AF_INET || family == AF_INET6;
  if (is_usual && !notification.is_refused && !is_fatal(notification))
    return is_routing || family == AF_UNIX ? std::nullopt : std::optional(Weight::probe);
  // Each look-up of a name tries one, but so does every listing of the interfaces.
  if (is_routing) return Weight::optional;
  if (family == AF_UNIX) return call.number_at(1) == kAsForNameCache ? Weight::probe : Weight::real;
  return notification.outcome == seccomp::kViolation ? Weight::real : Weight::probe;
}

std::optional<Denial> Detector::of_bare_call(const Notification& notification) {
  const Call& call = notification.call;
  const bool is_slight =
      audits_ ? is_only_tried(notification.call, notification.outcome) : notification.outcome != seccomp::kViolation;
  Denial denial{.target = detail_of(call), .weight = is_slight ? Weight::probe : Weight::real};
  Attempt attempt;
  const Protocol protocol = protocol_of(call);
  if (call.is("socket")) {
    const auto weight = weight_of_new_socket(notification);
    if (!weight) return std::nullopt;
    denial.weight = *weight;
  } else if (protocol == Protocol::netlink && !plan_->confinement.permits(Promise::route) && audits_) {
    if (!lists_interfaces(call)) return std::nullopt;
    attempt = {.calls = {Syscall::of("socket", {AF_NETLINK, SOCK_RAW, NETLINK_ROUTE})}, .meant = Promise::route};
    denial.target = "AF_NETLINK";
  } else if (protocol != Protocol::other) {
    const bool is_resolvers = protocol == Protocol::udp && !call.is("sendto");
    attempt.meant = protocol == Protocol::local ? Promise::unix_sockets : is_resolvers ? Promise::dns : Promise::inet;
  } else if (call.is("mmap") && (call.number_at(3) & MAP_ANONYMOUS) == 0) {
    denial = {.verb = "load", .target = call.file_at(4)};
    if (query::is_optional_library(denial.target)) denial.weight = Weight::probe;
  } else if (notification.outcome == ENOTTY && !is_terminal(call.file_at(0))) {
    return std::nullopt;  // it is no terminal anyway
  }
  return diagnose(notification, std::move(attempt), std::move(denial));
}

void Detector::see_relay_event(const net::Event& event) {
  if (event.kind == net::Event::Kind::assigned_address) names_[event.endpoint.address] = event.text;
  if (const auto denial = denial_in(event, audits_)) {
    for (Audience* audience : audiences_) audience->tell(*denial, [this] { return last_to_look_up_; });
  }
}

}  // namespace sbx::observe
