#include "observe/explainer.hpp"

#include <sys/socket.h>

#include "host/local.hpp"
#include "policy/json.hpp"
#include "query/verdict.hpp"
#include "util/files.hpp"
#include "util/format.hpp"
#include "util/quoting.hpp"
#include "util/strings.hpp"

namespace sbx::observe {
namespace {

using query::Remedy;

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

Remedy remedy_beyond_promises(const Notification& notification) {
  seccomp::Selection named = notification.selection;
  named.denied.remove(notification.call.id);
  named.allowed.add(notification.call.id);
  if (query::outcome_of(named, notification.call, notification.self) == seccomp::kAllow) {
    Remedy remedy;
    remedy.calls.add(notification.call.id);
    return remedy;
  }
  const bool isolated = notification.selection.facts.has(seccomp::Fact::no_network) && notification.call.is("socket");
  return {.advice = isolated ? "there is no network" : "it would get around the policy's other rules"};
}

query::Coverage coverage_with_streams(const Plan& plan) {
  query::Coverage coverage(plan.process(), this_machine());
  for (int stream = 0; stream <= 2; ++stream) {
    const auto file = status_of(path_of_descriptor(stream));
    if (!file || S_ISDIR(file->st_mode)) continue;
    const int mode = fcntl(stream, F_GETFL) & O_ACCMODE;
    const Permissions reading = mode == O_WRONLY ? Permissions() : kRead;
    coverage.add_inherited(read_link(path_of_descriptor(stream)),
                           mode == O_RDONLY ? reading : reading | Permission::write);
  }
  return coverage;
}

}  // namespace

void Explainer::begin(const Policy& policy, const Plan& plan) {
  diagnosis_.emplace(policy, plan, this_machine(), coverage_with_streams(plan));
  kills_ = policy.penalty == Penalty::kill;
}

Observation Explainer::observation(const Policy& policy) const {
  const bool conceals = !policy.hide.empty() || policy.private_root || policy.private_tmp || policy.private_dev ||
                        policy.home != HomeMode::host;
  kernel::SyscallSet watched = file_calls(conceals);
  kSocketCalls.for_each([&](kernel::SyscallId call) { watched.add(call); });
  return {watched};
}

void Explainer::see(const Notification& notification) {
  const Call& call = notification.call;
  if (notification.outcome != seccomp::kAllow) return see_refusal(notification);
  if (const auto access = socket_access_of(call)) return see_socket(call, *access);
  for (const FileAccess& access : files_.accesses_of(call)) {
    auto remedy = diagnosis_->of_file(access.question(), notification.loading);
    if (!remedy) continue;
    const bool is_minor = is_harmless_probe(access) || access.verb == Verb::stat || is_cosmetic(access);
    note(&call, {std::string(call.name()), std::string(name_of(access.verb)), access.path, std::move(*remedy)},
         is_minor);
  }
}

void Explainer::see_refusal(const Notification& notification) {
  const Call& call = notification.call;
  const std::vector<FileAccess> accesses = files_.accesses_of(call);
  Denial denial{std::string(call.name()), std::string(call.name()),
                accesses.empty() ? detail_of(call) : accesses[0].path};
  if (!accesses.empty()) denial.verb = name_of(accesses[0].verb);
  if (!seen_.insert(signature_of(call, notification.self) + denial.target).second) return;

  const auto promises = promises_that_allow(notification.selection, call, notification.self);
  if (!promises && notification.outcome == ENOSYS) return;  // as on an older kernel
  denial.remedy = promises ? diagnosis_->promising(*promises) : remedy_beyond_promises(notification);
  for (const FileAccess& access : accesses) {
    if (access.is_possible()) denial.remedy |= diagnosis_->rule_for(access.question());
  }
  // Where nothing is killed, a call that would have failed anyway is not the sandbox's doing.
  const bool is_moot = !accesses.empty() && !accesses[0].is_possible();
  if (is_moot && !kills_) return;
  const bool is_probe = !accesses.empty() && (is_harmless_probe(accesses[0]) || is_cosmetic(accesses[0]));
  const bool is_soft = notification.outcome != seccomp::kViolation && (accesses.empty() || accesses[0].needs.empty());
  note(&call, std::move(denial), is_soft || (is_probe && !(kills_ && notification.outcome == seccomp::kViolation)));
}

void Explainer::see_socket(const Call& call, const SocketAccess& access) {
  const std::string verb(call.name());
  if (access.endpoint) {
    if (access.is_look_up()) last_to_look_up_ = {call.process(), call.status("Name")};
    const auto known = names_.find(access.endpoint->address);
    const std::string host = known != names_.end() ? known->second : access.endpoint->address.text();
    auto remedy =
        diagnosis_->of_port({*access.endpoint, host, access.binds, access.is_tcp, [&] {
                               const uint16_t port = access.endpoint->port;
                               return has_listener("/proc/self/net", port) && !has_listener(call.proc("net"), port);
                             }});
    if (remedy) note(&call, {verb, verb, HostRule{{}, host, access.endpoint->port}.text(), std::move(*remedy)}, false);
    return;
  }
  if (access.name.starts_with('@')) return;
  const auto file = files_.locate(call, AT_FDCWD, access.name, socket_file_access(access.binds), !access.binds);
  if (!file || bound_inside_.contains(file->path)) return;
  auto remedy =
      access.binds ? diagnosis_->of_file(file->question(), false) : diagnosis_->of_socket_file(file->question());
  if (remedy) return note(&call, {verb, verb, file->path, std::move(*remedy)}, is_harmless_probe(*file));
  if (access.binds) bound_inside_.insert(file->path);
}

void Explainer::see_relay_event(const net::Event& event) {
  using Kind = net::Event::Kind;
  if (event.kind == Kind::assigned_address) names_[event.endpoint.address] = event.text;
  if (event.kind != Kind::refused_name && event.kind != Kind::private_address) return;
  const bool is_name = event.kind == Kind::refused_name;
  const std::string entry = is_name ? event.text : text_of("{}:{}", event.text, event.endpoint.port);
  const std::string verb = is_name ? "resolve" : "connect";
  note(nullptr, {verb, verb, entry, {.flags = {"--allow-host " + shell_word(entry)}}, last_to_look_up_}, false);
}

void Explainer::note(const Call* call, Denial denial, bool is_minor) {
  if (!seen_.insert(text_of("{} {} {}", denial.verb, denial.target, denial.remedy.as_flags())).second) return;
  if (call != nullptr) denial.actor = {call->process(), call->status("Name")};
  is_minor ? minor_.push_back(std::move(denial)) : report(denial);
}

void Explainer::report(const Denial& denial) {
  using json::Value;
  ++reported_;
  all_ |= denial.remedy;
  const std::string flags = denial.remedy.as_flags();
  const std::string& advice = denial.remedy.advice;
  if (!log_.valid()) {
    const std::string cure =
        flags.empty() ? advice : text_of("allow with {}{}{}", flags, advice.empty() ? "" : ", and ", advice);
    const std::string target = denial.target.empty() ? "" : ' ' + shell_word(denial.target);
    return say_(text_of("{}[{}]: {}{} denied; {}", denial.actor.program, denial.actor.pid, denial.verb, target, cure));
  }
  const auto text = Value::lossy_string;
  Value record = Value::object();
  record.add("pid", Value::number(static_cast<uint64_t>(denial.actor.pid))).add("program", text(denial.actor.program));
  record.add("call", text(denial.call))
      .add("target", text(denial.target))
      .add("remedy", text(flags.empty() ? advice : flags));
  if (write_all(log_.get(), json::write_line(record)) == 0) return;
  say_("cannot write to the file of --explain; the rest follows here");
  log_ = {};
  report(denial);
}

void Explainer::finish(bool succeeded) {
  // With nothing else to blame, one of these was not harmless after all.
  if (!succeeded && reported_ == 0) {
    for (const Denial& denial : std::exchange(minor_, {})) {
      !denial.remedy.calls.empty() ? minor_.push_back(denial) : report(denial);
    }
  }
  if (!minor_.empty())
    say_(text_of("{} harmless {} denied too", minor_.size(), minor_.size() == 1 ? "probe was" : "probes were"));
  if (const std::string flags = all_.as_flags(); !flags.empty()) say_("to allow what was denied, add: " + flags);
}

}  // namespace sbx::observe
