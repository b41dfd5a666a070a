#include "query/description.hpp"

#include <sched.h>

#include <algorithm>

#include "confine/builtin_grants.hpp"
#include "confine/landlock_needs.hpp"
#include "landlock/ruleset.hpp"
#include "plan/limits.hpp"
#include "policy/serving.hpp"
#include "policy/words.hpp"
#include "query/verdict.hpp"
#include "util/format.hpp"
#include "util/strings.hpp"

namespace sbx::query {
namespace {

using namespace landlock;

struct Section {
  std::string title;
  std::vector<std::string> lines;
};

Section describe_calls(const Policy& policy, const Plan& plan) {
  if (!plan.process().use_seccomp) return {"System calls", {"not enforced: any call"}};
  Section section{text_of("System calls (seccomp; a violation {})",
                          policy.penalty == Penalty::kill ? "kills the process" : "fails with EPERM")};
  auto& lines = section.lines;
  if (!policy.promises) lines.emplace_back("no promises: all but the base guard is allowed");
  for_each_promise(policy.promises.value_or(Promises()), [&](Promise promise) {
    lines.push_back(text_of("{:<10} {}", promise_name(promise), promise_summary(promise)));
  });
  if (!policy.allowed_calls.empty()) lines.push_back("also allowed: " + join(syscall_names(policy.allowed_calls), " "));
  if (!policy.denied_calls.empty()) lines.push_back("denied: " + join(syscall_names(policy.denied_calls), " "));
  lines.emplace_back(
      "base guard: no terminal injection, io_uring, other ABIs, mounts, namespaces, bpf, keyrings, "
      "userfaultfd or modules");
  return section;
}

Section describe_paths(const Host& host, const Plan& plan) {
  if (host.no_landlock) return {"Paths", {"not enforced: any file that the views show"}};
  Section section{text_of("Paths (Landlock ABI {})", host.landlock_abi)};
  const bool limited = plan.process().confinement.path_rules;
  if (!limited) section.lines.emplace_back("no path rules: any file, as far as the promises go");
  const auto add = [&](Permissions permissions, std::string_view path, std::string_view source) {
    section.lines.push_back(text_of("{:<4} {}  ({})", permission_letters(permissions), path, source));
  };
  for (const FileGrant& grant : plan.process().grants) {
    if (!limited && grant.grantor != Grantor::promise) continue;
    add(grant.permissions, grant.path, grant.origin.label + (grant.grantor == Grantor::listing ? ", names only" : ""));
  }
  for (const BuiltinGrant& grant : builtin_grants()) {
    const bool matters =
        (rights_of(grant.permissions, Grantor::promise, 0) & plan.process().layers.handled.fs & kFileRights) != 0;
    if (!matters || !plan.process().confinement.file_promises.has(grant.promise)) continue;
    add(grant.permissions, grant.path, grant.promise.empty() ? "always" : promise_names(grant.promise)[0]);
  }
  if (limited) section.lines.emplace_back("all else is denied, but for reopening the standard streams");
  return section;
}

std::string describe_mount(const Mount& mount) {
  const std::string_view access = mount.read_only ? "read-only" : "writable";
  switch (mount.kind) {
    case Mount::Kind::host: return text_of("the host's{}{}, {}", mount.source.empty() ? "" : " ", mount.source, access);
    case Mount::Kind::scratch: return text_of("private, {}", access);
    case Mount::Kind::persistent: return "kept in " + mount.source;
    case Mount::Kind::text: return "replaced";
    case Mount::Kind::link: return "a private copy in " + mount.source;
    case Mount::Kind::blank: return "covered";
    case Mount::Kind::overlay: return mount.upper.empty() ? "copy-on-write, thrown away" : "copy-on-write, kept";
    case Mount::Kind::processes: return "its own processes";
    case Mount::Kind::terminals: return "its own terminals";
  }
  return {};
}

Section describe_views(const Plan& plan) {
  Section section{"Views (mount namespace)"};
  if ((plan.sandbox().namespaces.flags & CLONE_NEWNS) == 0) return section;
  for (const auto& [path, mount] : plan.sandbox().layout.mounts)
    section.lines.push_back(text_of("{}  ({})", path, describe_mount(mount)));
  return section;
}

Section describe_hidden(const Plan& plan) {
  Section section{"Hidden"};
  for (const HiddenPath& hidden : plan.sandbox().hidden) {
    const auto is_copied = [&](const ShownFile& file) { return file.content && file.original == hidden.path; };
    if (hidden.exists() && std::ranges::none_of(plan.sandbox().shown, is_copied))
      section.lines.push_back(text_of("{}  ({})", hidden.path, hidden.origin.label));
  }
  return section;
}

Section describe_followed(const Plan& plan) {
  Section section{"Followed (never really written)"};
  for (const PathEntry& entry : plan.sandbox().followed)
    section.lines.push_back(text_of("{}  ({})", entry.path, entry.origin.label));
  return section;
}

Section describe_filtered(const Plan& plan) {
  Section section{"Filtered"};
  for (const ShownFile& file : plan.sandbox().shown) {
    if (file.content && std::holds_alternative<Filter>(file.how))
      section.lines.push_back(file.path + (file.dropped.empty() ? "" : "  (without " + join(file.dropped, ", ") + ')'));
  }
  return section;
}

Section describe_shared(const Plan& plan) {
  Section section{"Shared with the host"};
  for (const ShownFile& file : plan.sandbox().shown) {
    if (std::holds_alternative<Login>(file.how) && !file.is_withheld) section.lines.push_back(file.path + "  (login)");
  }
  for (const PathPattern& rule : plan.sandbox().transcripts)
    section.lines.push_back(join_path(rule.path, rule.pattern) + "  (transcripts)");
  return section;
}

Section describe_isolation(const Plan& plan) {
  if (plan.process().confinement.network == NetworkIsolation::none)
    return {"Network", {"the host's, as far as the promises go"}};
  if (plan.process().confinement.network == NetworkIsolation::filter)
    return {"Network (seccomp, for want of namespaces)", {"none: only Unix sockets"}};
  if (!plan.sandbox().relay || !plan.sandbox().relay->answers_names)
    return {"Network (network namespace)", {"none: only a loopback of its own"}};
  return {"Network (network namespace and relay)", {"a loopback of its own, and TCP to the allowed hosts"}};
}

void add_traffic_rules(const TrafficRules& traffic, Section& section) {
  for (const HostRule& rule : traffic.deny) section.lines.push_back("denied: " + rule.text());
  for (const HttpRule& rule : traffic.http) section.lines.push_back("requests (sbx-http): " + rule.text());
  for (const PushRule& rule : traffic.push) section.lines.push_back("pushes (sbx-http): " + rule.text());
  for (const auto& [name, secret] : traffic.secrets) {
    std::vector<std::string> hosts;
    std::ranges::transform(secret.hosts, std::back_inserter(hosts), &HostRule::text);
    section.lines.push_back(text_of("secret (sbx-http): {}, from {}, is put in for {}", name,
                                    secret.file.empty() ? "the launcher's variable" : secret.file, join(hosts, ", ")));
  }
}

Section describe_network(const Policy& policy, const Plan& plan) {
  Section section = describe_isolation(plan);
  const auto add_ports = [&](std::string_view title, const Ports& ports) {
    std::string line(title);
    for (const uint16_t port : ports) line += text_of(" {}", port);
    section.lines.push_back(ports.empty() ? line + " none" : line);
  };
  if (plan.sandbox().relay) {
    for (const HostRule& rule : plan.sandbox().relay->allow) section.lines.push_back("allowed: " + rule.text());
    add_traffic_rules(plan.sandbox().relay->traffic, section);
    std::string published;
    for (const auto& ports : plan.sandbox().relay->publish) published += ' ' + text_of_publication(ports);
    if (!published.empty()) section.lines.push_back("published on the host's loopback:" + published);
  }
  if (needs_newer_landlock(plan.process().confinement, plan.process().landlock_abi)) return section;
  if (policy.network.connect_ports) add_ports("TCP ports to connect to (Landlock):", *policy.network.connect_ports);
  if (policy.network.bind_ports) add_ports("TCP ports to bind (Landlock):", *policy.network.bind_ports);
  return section;
}

Section describe_process(const Policy& policy, const Plan& plan) {
  Section section{plan.sandbox().is_supervised ? "Process (supervised)" : "Process (keeps the launcher's pid)"};
  auto& lines = section.lines;
  const auto add_list = [&](std::string_view title, const auto& words) {
    if (!words.empty()) lines.push_back(text_of("{}: {}", title, join(words, " ")));
  };
  if (plan.process().confinement.own_pids) lines.emplace_back("pid and IPC namespaces of its own");
  if (plan.process().credentials.account)
    lines.push_back(text_of("uid {}, gid {}, no other groups", plan.process().credentials.account->uid,
                            plan.process().credentials.account->gid));
  lines.emplace_back(plan.process().credentials.capabilities == 0 ? "no capabilities, and no new privileges"
                                                                  : "no new privileges");
  add_list("capabilities", capability_names(plan.process().credentials.capabilities));
  std::string kept = "0 1 2";
  for (const int fd : policy.keep_fds) kept += text_of(" {}", fd);
  lines.push_back(text_of("open descriptors: {}, socket activation's, and those named as /dev/fd/N", kept));
  if (policy.snapshot) lines.emplace_back("a snapshot of the project is taken first");
  if (policy.cwd) lines.push_back("working directory: " + policy.cwd->path);
  for (const auto& [limit, value] : policy.limits) {
    if (const auto holder = holder_of(limit, plan))
      lines.push_back(text_of("{}: {}{}", name_of(limit), limit_text(limit, value), *holder));
  }
  if (policy.env.clear) lines.emplace_back("the environment is cleared");
  add_list("variables kept", policy.env.keep);
  add_list("variables removed", policy.env.unset);
  for (const auto& [name, value] : policy.env.set) lines.push_back(text_of("variable set: {}={}", name, value));
  return section;
}

size_t count_calls(const ProcessPlan& start, const ProcessPlan& later) {
  size_t count = 0;
  for (uint32_t number = 0; number < kernel::kSyscallNumberLimit; ++number) {
    const auto call = kernel::syscall_with_number(kernel::kNativeArch, number);
    if (call && can_succeed(start.layers.selection, *call) && can_succeed(later.layers.selection, *call)) ++count;
  }
  return count;
}

Section describe_serving(const Policy& policy, const Host& host, const Plan& plan) {
  Section section{"While serving (in each process, from its first accept)"};
  if (!policy.serving) return section;
  const Policy narrowed = while_serving(policy);
  const Plan later = make_plan(narrowed, host, {.purpose = Purpose::description});
  auto& lines = section.lines;
  lines.push_back(text_of("{} system calls are left of {}", count_calls(plan.process(), later.process()),
                          count_calls(plan.process(), plan.process())));
  const Promises kept = narrowed.promises.value_or(kAllPromises);
  if (const Promises lost = policy.promises.value_or(kAllPromises) - kept; !lost.empty()) {
    lines.push_back("promises kept: " + join(promise_names(kept), " "));
    lines.push_back("promises lost: " + join(promise_names(lost), " "));
  }
  if (!narrowed.allowed_calls.empty())
    lines.push_back("also allowed: " + join(syscall_names(narrowed.allowed_calls), " "));
  if (!narrowed.denied_calls.empty()) lines.push_back("denied: " + join(syscall_names(narrowed.denied_calls), " "));
  if (!narrowed.has_path_rules()) {
    lines.emplace_back("the paths are not narrowed");
    return section;
  }
  for (std::string& line : describe_paths(host, later).lines) lines.push_back(std::move(line));
  if (host.landlock_abi < kAbiForThreads)
    lines.emplace_back("a process that has threads by then is stopped: path rules for those need Landlock ABI 8");
  return section;
}

Section describe_unenforced(const Plan& plan, bool is_refused, const std::vector<Error>& obstacles) {
  Section section{is_refused ? "A launch here is refused" : "Not enforced here (best effort)"};
  for (const UnenforcedRule& dropped : plan.findings().unenforced) {
    std::string& line = section.lines.emplace_back(dropped.with_remedy());
    if (!is_refused && !dropped.consequence.empty()) line += ". " + dropped.consequence;
  }
  for (const Error& obstacle : obstacles) section.lines.emplace_back(obstacle.what());
  return section;
}

void describe_hardening(const Plan& plan, Section& applied, Section& lacking) {
  const Access here = plan.process().layers.handled;
  const Access wanted = layers_for(plan.process().confinement, kNewestAbi).handled;
  const auto add = [&](Access right, std::string_view what) {
    if ((wanted & right).empty()) return;
    if (!(here & right).empty()) return static_cast<void>(applied.lines.emplace_back(what));
    int abi = 1;
    while ((supported_by(abi) & right).empty()) ++abi;
    lacking.lines.push_back(text_of("{} (needs Landlock ABI {})", what, abi));
  };
  add({0, 0, kScopeSignals}, "no signals to processes outside");
  add({0, 0, kScopeAbstractSockets}, "no abstract sockets outside");
  add({kResolveUnix, 0, 0}, "no socket files without w");
  add({kIoctlDev, 0, 0}, "no device ioctls without w");
  add({0, kSendUdp, 0}, "UDP to port 53 only");
}

Section describe_gaps(const Policy& policy, const Plan& plan) {
  Section section{"Not covered"};
  auto& lines = section.lines;
  const Confinement& confinement = plan.process().confinement;
  if (confinement.path_rules && !policy.private_root) {
    lines.emplace_back(policy.readonly_root ? "path rules do not stop stat"
                                            : "path rules stop neither stat nor changes of mode, times and xattrs; "
                                              "readonly_root stops the changes");
  }
  if (!confinement.permits(Promise::rpath)) lines.emplace_back("stdio can stat a path");
  if (policy.network.mode != NetworkMode::host && confinement.permits(Promise::unix_sockets)) {
    lines.emplace_back(confinement.network == NetworkIsolation::filter
                           ? "socket files, the host's resolver among them, are a matter for path rules"
                           : "socket files other than the host's resolver are a matter for path rules");
  }
  const auto& mounts = plan.sandbox().layout.mounts;
  if (!plan.sandbox().covers.empty()) {
    lines.emplace_back(
        "if the host replaces a hidden or read-only path, it is exposed for a moment, until it is covered again");
  } else if (std::any_of(mounts.begin(), mounts.end(), [](const auto& entry) { return S_ISREG(entry.second.mode); })) {
    lines.emplace_back("a mount over a single file is lost if the host replaces that file during the run");
  }
  if (!plan.sandbox().hidden.empty() && plan.sandbox().mounts.steps.empty()) {
    lines.emplace_back(
        "hidden without a mount, names may still be listed, and files made beside them later are unreadable");
  }
  if (mounts.at("/").read_only)
    lines.emplace_back("files behind inherited descriptors are not on the read-only mounts");
  if (confinement.file_promises.has(Promise::tty) && !policy.private_dev)
    lines.emplace_back("tty reaches all of this user's terminals");
  if (plan.process().layers.handled.empty() && !confinement.own_pids)
    lines.emplace_back("without a Landlock layer, this user's other processes can be traced");
  if (confinement.bind_ports && !confinement.binds_nothing)
    lines.emplace_back("listen on an unbound socket gets a random port");
  if (plan.sandbox().relay && plan.sandbox().relay->answers_names)
    lines.emplace_back("two names on one server's address cannot be told apart");
  if (policy.serving) lines.emplace_back("a process that serves keeps its memory and its open descriptors");
  if (confinement.notifies) lines.emplace_back("if $NOTIFY_SOCKET is abstract, all abstract sockets are open");
  lines.emplace_back("code that runs before main can keep the loader allowance: reading and mapping libraries");
  return section;
}

}  // namespace

std::string describe(const Policy& policy, const Host& host, const Plan& plan, const std::vector<Error>& obstacles) {
  const bool is_refused = !obstacles.empty() || plan.findings().refusal(policy.best_effort);
  Section applied{"Hardening (Landlock)"};
  Section lacking{"Hardening that this kernel lacks"};
  describe_hardening(plan, applied, lacking);
  std::vector<Section> sections{describe_unenforced(plan, is_refused, obstacles),
                                describe_calls(policy, plan),
                                describe_paths(host, plan),
                                describe_serving(policy, host, plan),
                                describe_hidden(plan),
                                describe_followed(plan),
                                describe_filtered(plan),
                                describe_shared(plan),
                                describe_views(plan),
                                describe_network(policy, plan),
                                describe_process(policy, plan),
                                std::move(applied),
                                std::move(lacking),
                                describe_gaps(policy, plan)};
  std::string text = policy.description.empty() ? "" : printable(policy.description) + '\n';
  text += "Backend: native\n";
  for (const auto& [title, lines] : sections) {
    if (!lines.empty()) text += '\n' + title + '\n';
    for (const std::string& line : lines) text += "  " + printable(line) + '\n';
  }
  return text;
}

}  // namespace sbx::query
