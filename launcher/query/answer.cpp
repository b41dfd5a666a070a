#include "query/answer.hpp"

#include <linux/capability.h>

#include <fcntl.h>
#include <sys/socket.h>

#include "host/supposition.hpp"
#include "policy/serving.hpp"
#include "policy/words.hpp"
#include "query/diagnosis.hpp"
#include "query/network_rules.hpp"
#include "query/serving.hpp"
#include "query/sight.hpp"
#include "query/verdict.hpp"
#include "util/error.hpp"
#include "util/strings.hpp"

namespace sbx::query {
namespace {

using Kind = Question::Kind;

Plan plan_to_ask(const Policy& policy, const Host& host) {
  return make_plan(policy, host, {.purpose = Purpose::description});
}

class Inquiry {
 public:
  Inquiry(const Policy& policy, const Host& host)
      : policy_(policy),
        machine_(*host.machine),
        plan_(plan_to_ask(policy, host)),
        diagnosis_(policy, host, plan_, Coverage(plan_.process(), machine_), Breadth::exact) {}

  Answer about_file(Kind kind, const std::string& path) {
    Attempt attempt;
    const ResolvedPath real = Resolver(machine_).resolve(path);
    const int flags = kind == Kind::read ? O_RDONLY : kind == Kind::write ? O_WRONLY : O_WRONLY | O_CREAT;
    attempt.calls = {kind == Kind::exec ? Syscall::of("execve")
                                        : Syscall::of("openat", {0, 0, static_cast<uint64_t>(flags)})};
    if (kind == Kind::create) {
      const std::string directory(parent_of(real.exists() ? real.path : path));
      attempt.files.push_back(asking(join_path(directory, real.exists() ? kNewName : base_name(path)), kind));
    }
    if (kind != Kind::create || S_ISREG(real.mode))
      attempt.files.push_back(asking(path, kind == Kind::create ? Kind::write : kind));
    for (std::string script = real.path; kind == Kind::exec && attempt.files.size() < kMostScripts;) {
      const auto interpreter = machine_.execution_of(script).interpreter;
      if (!interpreter) break;
      attempt.files.push_back(asking(script = join_path(machine_.working_directory(), *interpreter), kind));
    }

    const FileQuestion& first = attempt.files[0];
    Answer result = concluding(diagnosis_.of(attempt), diagnosis_.files().grounds_for(first));
    const bool is_plain = S_ISREG(real.mode) || (real.is_directory() && kind == Kind::read);
    if (is_plain || kind == Kind::create)
      result.trial = {kind, kind == Kind::create ? join_path(parent_of(first.path), kNewName) : path};
    result.is_trial_partial = attempt.files.size() > 1;
    const std::string subject = kind == Kind::create ? std::string(parent_of(real.path)) : real.path;
    const int access = kind == Kind::read ? R_OK : kind == Kind::exec ? X_OK : W_OK;
    const bool is_usable = machine_.permits(subject, access) && !owners_mode_denies(subject, access) &&
                           (kind != Kind::exec || S_ISREG(real.mode));
    if (!is_usable) {
      const bool can_lift = result.is_allowed && (kind != Kind::exec || S_ISREG(real.mode)) && may_change_mode(subject);
      return {false,
              can_lift ? "only the file's mode denies it, which the program may change"
                       : "the file system denies it, with or without the sandbox",
              {},
              result.trial,
              result.is_trial_partial,
              can_lift};
    }
    if (result.is_allowed && !first.is_possible()) result = {false, "it does not exist inside", {}, result.trial};
    return result;
  }

  Answer about_connection(const HostRule& to) {
    const auto address = to.kind == HostRule::Kind::localhost ? IpAddress::loopback_v4() : IpAddress::parse(to.host);
    Attempt attempt{
        .calls = {Syscall::of("socket", {AF_INET, SOCK_STREAM}), Syscall::of("connect")},
        .port = {{{address.value_or(IpAddress{}), to.port.value()}, to.host, false, true, [] { return true; }}},
        .meant = Promise::inet};
    std::optional<Remedy> remedy = diagnosis_.of(attempt);
    // How glibc asks for a name.
    const Attempt look_up{.calls = {Syscall::of("sendmmsg")}, .meant = Promise::dns};
    if (const auto more = address ? std::nullopt : diagnosis_.of(look_up))
      (remedy ? *remedy : remedy.emplace()) |= *more;
    const HostRule* const entry = entry_for(to.host, *to.port, plan_);
    if (entry == nullptr) {
      return concluding(remedy, policy_.network.connect_ports ? text_of("{} is among the ports to connect to", *to.port)
                                                              : "it has the host's network");
    }
    return concluding(
        remedy,
        text_of("the allowlist has {}{}{}", entry->text(),
                entry->is_wildcard() ? ", which reaches public addresses" : "",
                policy_.network.traffic.judges(to.host, *to.port) ? ", for the requests that its rules name" : ""));
  }

  Answer about_request(const HttpRule& wanted) {
    const uint16_t port = wanted.host.port.value_or(443);
    return about_traffic(wanted.host,
                         policy_.network.traffic.rule_for_request(wanted.method, wanted.host.host, port, wanted.path),
                         {.requests = {wanted.text()}, .cause = "no HTTP rule allows it"});
  }

  Answer about_push(const PushRule& wanted) {
    const TrafficRules& traffic = policy_.network.traffic;
    const std::string& host = wanted.host.host;
    const uint16_t port = wanted.host.port.value_or(443);
    const PushRule* const rule = traffic.rule_for_push(host, port, wanted.repository, "refs/heads/" + wanted.branch);
    const auto by_http =
        traffic.judges_pushes(host, port)
            ? std::nullopt
            : traffic.rule_for_request("POST", host, port, wanted.repository + ".git/git-receive-pack");
    return about_traffic(wanted.host, rule != nullptr ? rule->text() : by_http,
                         {.pushes = {wanted.text()}, .cause = "no push rule allows it"});
  }

  Answer about_call(kernel::SyscallId call) const {
    seccomp::Selection selection = plan_.process().layers.selection;
    const bool is_partial = !seccomp::Decision(selection, call).tested().empty();
    std::vector<std::string_view> names;
    for_each_promise(plan_.process().confinement.promises.value_or(Promises()), [&](Promise promise) {
      if (can_succeed({seccomp::Facts(promise)}, call)) names.push_back(promise_name(promise));
    });
    const std::string rule = policy_.allowed_calls.has(call) ? "the policy allows it by name"
                             : !policy_.promises             ? "there are no promises to limit it"
                             : names.empty() || can_succeed({}, call)
                                 ? "the promises allow it"
                                 : text_of("it is part of {}", join(names, " and "));
    return concluding(diagnosis_.of_call(call), is_partial ? rule + ", for some of its uses" : rule);
  }

 private:
  static constexpr std::string_view kNewName = ".sbx-new-file";
  static constexpr size_t kMostScripts = 5;

  Answer about_traffic(HostRule to, const std::optional<std::string>& rule, Remedy otherwise) {
    to.port = to.port.value_or(443);
    Answer reach = about_connection(to);
    if (!reach.remedy.hosts.empty()) {  // the rule allows its host, and gives less
      reach.remedy.hosts.clear();
      reach.remedy |= otherwise;
    }
    if (!reach.is_allowed || !policy_.network.traffic.judges(to.host, *to.port)) return reach;
    return rule ? Answer{true, "there is the rule " + *rule} : concluding(std::move(otherwise), {});
  }

  static Answer concluding(std::optional<Remedy> denial, std::string grounds) {
    if (!denial) return {true, std::move(grounds)};
    // Advice that no rule helps begins with the cause.
    std::string cause =
        denial->as_flags().empty() && denial->advice.starts_with(denial->cause) ? denial->advice : denial->cause;
    return {false, std::move(cause), std::move(*denial)};
  }

  // Root's launcher passes any mode, but its program has lost the capabilities for that.
  bool owners_mode_denies(const std::string& path, int access) const {
    constexpr uint64_t kOverriding = 1 << CAP_DAC_OVERRIDE | 1 << CAP_DAC_READ_SEARCH;
    const Credentials& credentials = plan_.process().credentials;
    const auto status = machine_.status_of(path);
    return status && status->st_uid == credentials.account.value_or(machine_.own_account()).uid &&
           (credentials.capabilities & kOverriding) == 0 && (status->st_mode >> 6 & static_cast<mode_t>(access)) == 0;
  }

  bool may_change_mode(const std::string& path) const {
    const auto status = machine_.status_of(path);
    return status && status->st_uid == plan_.process().credentials.account.value_or(machine_.own_account()).uid &&
           can_succeed(plan_.process().layers.selection, Syscall::of("fchmodat").id) &&
           machine_.is_on_writable_mount(path) && !is_read_only_inside(plan_.sandbox().layout, path);
  }

  FileQuestion asking(const std::string& path, Kind kind) const {
    const Layout& layout = plan_.sandbox().layout;
    const ResolvedPath seen = resolve_inside(layout, machine_, path);
    FileQuestion question{.path = seen.path, .error = seen.error, .mode = seen.mode};
    question.needs = kind == Kind::exec    ? kReadExecute
                     : kind != Kind::read  ? Permission::write
                     : seen.is_directory() ? Permission::list
                                           : kRead;
    question.changes_entry = question.may_create = kind == Kind::create;
    const std::string subject(subject_of(question));
    question.is_possible = [is_there = resolve_inside(layout, machine_, subject).exists()] { return is_there; };
    question.is_on_read_only_mount = [is_it = is_read_only_inside(layout, subject)] { return is_it; };
    return question;
  }

  const Policy& policy_;
  const Machine& machine_;
  const Plan plan_;
  Diagnosis diagnosis_;
};

using Directories = std::set<std::string, PathOrder>;

Directories made_by_launch(const Policy& policy, const Host& host) {
  const Plan plan = plan_to_ask(policy, host);
  const std::set<std::string>& in_overlays = plan.sandbox().layout.new_directories;
  Directories made(in_overlays.begin(), in_overlays.end());
  made.insert(plan.sandbox().directories_to_create.begin(), plan.sandbox().directories_to_create.end());
  return made;
}

// What has to be taken to exist for the question to make sense. The directories on the way to a new file are made by
// the program, unless the launch makes them.
std::optional<std::string> supposed_for(const Question& question, const std::string& path, const Directories& made) {
  if (question.kind != Kind::create) return path;
  const auto around = find_enclosing(made, parent_of(path));
  return around != made.end() ? std::optional(*around) : std::nullopt;
}

}  // namespace

Answer narrowed_for_serving(const Answer& at_start, const Question& question, const Policy& policy, const Host& host) {
  const Policy narrowed = while_serving(policy);
  Answer later = answer(question, narrowed, host);
  const bool is_its_business = question.is_about_file() ? narrowed.has_path_rules() : question.kind == Kind::call;
  if (later.is_allowed && at_start.is_allowed && is_its_business) return later;
  if (later.is_allowed || (!at_start.is_allowed && at_start.remedy.as_text().empty())) return at_start;
  Remedy denial = later.remedy;
  denial.cause = later.rule;
  const auto of_whole = at_start.is_allowed ? std::nullopt : std::optional(at_start.remedy);
  const Remedy cure = cure_while_serving(policy, of_whole, denial).value();
  return {false, at_start.is_allowed ? cure.cause : at_start.rule, cure};
}

Answer answer(const Question& question, const Policy& policy, Host host) {
  if (question.kind == Kind::call) return Inquiry(policy, host).about_call(parse_syscall(question.subject));
  if (question.kind == Kind::connect) return Inquiry(policy, host).about_connection(HostRule::parse(question.subject));
  if (question.kind == Kind::request) return Inquiry(policy, host).about_request(HttpRule::parse(question.subject));
  if (question.kind == Kind::push) return Inquiry(policy, host).about_push(PushRule::parse(question.subject)[0]);

  std::string path = join_path("/", question.subject);
  const ResolvedPath real = Resolver(*host.machine).resolve(path);
  if (real.exists()) return Inquiry(policy, host).about_file(question.kind, path);
  if (real.error != ENOENT) return {false, text_of("it cannot be looked up: {}", error_text(real.error))};
  if ((real.path + '/').find("/../") != std::string::npos) return {false, "its way leads through a missing directory"};

  const Directories made = made_by_launch(policy, host);
  const auto supposed = supposed_for(question, real.path, made);
  std::optional<Supposition> supposition;
  if (supposed) {
    const bool is_directory =
        question.kind == Kind::create || question.subject.ends_with('/') || made.contains(real.path);
    host.machine = &supposition.emplace(*host.machine, *supposed, is_directory);
  }
  if (question.kind == Kind::create) {
    if (!real.links.empty() && real.links.back().is_last) path = real.path;
    while (!Resolver(*host.machine).resolve(parent_of(path)).exists()) path = std::string(parent_of(path));
  }
  Answer result = Inquiry(policy, host).about_file(question.kind, path);
  if (!supposed) return result;
  result.trial.reset();
  if (question.kind == Kind::create) return result;
  result.rule += made.contains(real.path) ? "; the launch makes it a directory, so create it first if a file is meant"
                                          : "; it does not exist now";
  if (!result.remedy.paths.empty() || !result.remedy.writable.empty()) result.remedy.advice = "create it first";
  return result;
}

}  // namespace sbx::query
