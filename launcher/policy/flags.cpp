#include "policy/flags.hpp"

#include "host/local.hpp"
#include "policy/loader.hpp"
#include "policy/network_keys.hpp"
#include "policy/words.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

template <bool Policy::*kMember>
void switch_on(const FlagUse& use) {
  use.policy.*kMember = true;
}

void add_path_rule(const FlagUse& use) {
  std::string_view path = use.value;
  PermissionWord word{kRead};
  const std::string_view prefix = path.substr(0, path.find(':'));
  // What comes before a colon is the permission, unless the whole is plainly a path.
  if (prefix != path && prefix.find('/') == std::string_view::npos &&
      (try_parse_permissions(prefix) || !link_status_of(std::string(path)))) {
    word = parse_permissions(prefix);
    path.remove_prefix(prefix.size() + 1);
  }
  use.policy.add_rule({{use.expander.from_flag(path), word.optional, use.origin}, word.permissions});
}

void drop_path_rules(const FlagUse& use) {
  use.policy.paths.reset();
  use.policy.system = false;
}

void add_hide(const FlagUse& use, std::string_view text, bool optional) {
  HideRule rule = parse_hide_rule(text);
  if (!rule.path.starts_with('/') && !rule.path.starts_with('~')) rule.relative = rule.path;
  rule.path = use.expander.from_flag(rule.path);
  rule.optional = rule.optional || optional;
  rule.origin = use.origin;
  use.policy.add_hide(std::move(rule));
}

void add_mask(const FlagUse& use) {
  const auto home = home_directory();
  if (!home) fail("HOME is not set to an absolute path");
  if (use.value.empty()) fail("a name is empty");
  const bool is_relative = !use.value.starts_with('/') && !use.value.starts_with("~/");
  add_hide(use, is_relative ? replace_all(*home, "*", "\\*").append("/").append(use.value) : use.value, true);
}

std::pair<std::string, std::string> split_assignment(std::string_view text) {
  const size_t equals = text.find('=');
  if (equals == std::string_view::npos) fail("expected NAME=VALUE, not {}", in_quotes(text));
  return {std::string(text.substr(0, equals)), std::string(text.substr(equals + 1))};
}

void set_variable(const FlagUse& use) {
  const auto [name, value] = split_assignment(use.value);
  use.policy.env.assign(name, value);
}

void allow_host(const FlagUse& use) { use.policy.network.allow_host(HostRule::parse(use.value)); }

void add_secret_for_host(const FlagUse& use) {
  const size_t at = use.value.rfind('@');
  if (at == std::string_view::npos) fail("expected NAME@HOST, where NAME is the variable that holds the secret");
  add_secret(use.value.substr(0, at), use.policy.network).add_host(use.value.substr(at + 1));
}

void add_limit(const FlagUse& use) {
  const auto [name, value] = split_assignment(use.value);
  set_limit(use.policy.limits, name, value);
}

constexpr Option kOptions[] = {
    {"Policies to start from", "--policy", "FILE", "a policy file",
     [](const FlagUse& use) { PolicyLoader(use.policy).merge_file(std::string(use.value)); }, Pass::bases},
    {"", "--profile", "NAME", "a profile; `sbx-launch profiles` lists them",
     [](const FlagUse& use) { PolicyLoader(use.policy).merge_profile(use.value); }, Pass::bases},

    {"System calls", "-p", "PROMISES", "allow only these, as in -p \"stdio rpath\"",
     [](const FlagUse& use) { use.policy.add_promises(parse_promises(use.value)); }},
    {"", "--deny", "PROMISES", "take these promises away",
     [](const FlagUse& use) {
       use.policy.deny_promises(parse_promises(use.value));
       use.policy.denied_by_flags |= parse_promises(use.value);
     },
     Pass::denials},
    {"", "--allow-syscall", "NAME", "allow this call whatever the promises and the base guard say",
     [](const FlagUse& use) { use.policy.allow_call(parse_syscall(use.value)); }},
    {"", "--deny-syscall", "NAME", "deny this call",
     [](const FlagUse& use) {
       use.policy.deny_call(parse_syscall(use.value));
       use.policy.calls_denied_by_flags.add(parse_syscall(use.value));
     },
     Pass::denials},
    {"", "--penalty", "eperm|kill", "what a denied call gets (default: eperm)",
     [](const FlagUse& use) { use.policy.penalty = kPenalties.parse(use.value); }},

    {"Path rules (with any of them, all else is denied)", "-v", "[PERM:]PATH",
     "grant r(ead), w(rite), x, c(reate), l(ist); ? if it may be missing", add_path_rule},
    {"", "--ro", "PATH", "grant rx",
     [](const FlagUse& use) {
       use.policy.add_rule({use.path(), kReadExecute});
     }},
    {"", "--rw", "PATH", "grant rwcx, creating the directory if it is missing",
     [](const FlagUse& use) {
       use.policy.add_rule({use.path(), kAllPermissions, true});
     }},
    {"", "--system-ro", "", "grant the system's programs, libraries and /etc", switch_on<&Policy::system>},
    {"", "--no-paths", "", "drop all path rules given so far", drop_path_rules},

    {"Hiding", "--hide", "PATH", "make it unreachable; * and ** are patterns; ? if it may be missing",
     [](const FlagUse& use) { add_hide(use, use.value, false); }, Pass::denials},
    {"", "--mask", "NAME", "hide ~/NAME, if it exists", add_mask, Pass::denials},

    {"Private views", "--readonly-root", "", "make every mount read-only, except what is granted w or c",
     switch_on<&Policy::readonly_root>},
    {"", "-d", "DIR", "keep DIR really writable under any view",
     [](const FlagUse& use) { use.policy.writable.push_back(use.path()); }},
    {"", "--private-tmp", "", "own /tmp, /var/tmp and $TMPDIR", switch_on<&Policy::private_tmp>},
    {"", "--private-root", "", "only what is granted exists", switch_on<&Policy::private_root>},
    {"", "--private-dev", "", "a minimal /dev with its own ptys and /dev/shm", switch_on<&Policy::private_dev>},
    {"", "--pid-ns", "", "own processes, IPC and /proc; nothing outlives the launcher",
     switch_on<&Policy::pid_namespace>},
    {"", "--overlay-home", "", "a copy-on-write home, which is kept",
     [](const FlagUse& use) { use.policy.home = HomeMode::overlay; }},
    {"", "--empty-home", "", "an empty home, which is thrown away",
     [](const FlagUse& use) { use.policy.home = HomeMode::empty; }},
    {"", "--cow", "DIR", "copy-on-write over DIR; the changes are kept aside",
     [](const FlagUse& use) {
       use.policy.overlays.push_back({use.path(), Retention::keep});
     }},
    {"", "--scratch", "DIR", "copy-on-write over DIR; the changes are thrown away",
     [](const FlagUse& use) {
       use.policy.overlays.push_back({use.path(), Retention::discard});
     }},
    {"", "--project", "DIR", "really writable, but for git's hooks and settings",
     [](const FlagUse& use) { use.policy.projects.push_back(use.path()); }},
    {"", "--project-only", "", "do not look for a repository above the project",
     [](const FlagUse& use) { use.policy.find_repository = false; }, Pass::rules, false},
    {"", "--snapshot", "", "record the project first, so that `sbx-launch undo` can bring it back",
     switch_on<&Policy::snapshot>},

    {"Network", "--no-network", "", "only a loopback of its own",
     [](const FlagUse& use) { use.policy.network.set_mode(NetworkMode::none); }},
    {"", "--allow-host", "HOST[:PORT]", "reach only these: a name, *.suffix, *, an address or localhost", allow_host},
    {"", "--deny-host", "HOST[:PORT]", "never reach this, whatever allows it",
     [](const FlagUse& use) { add_denied_host(use.value, use.policy.network); }, Pass::denials},
    {"", "--allow-http", "'METHOD HOST/PATH'", "reach that host only by such requests; * is one segment, ** any depth",
     [](const FlagUse& use) { add_http_rule(use.value, use.policy.network); }},
    {"", "--allow-push", "'HOST/REPO BRANCHES'", "on that host, git may fetch, and push only to these branches",
     [](const FlagUse& use) { add_push_rule(use.value, use.policy.network); }},
    {"", "--secret", "NAME@HOST", "the variable holds a placeholder; its value is put in on the way to HOST",
     add_secret_for_host},
    {"", "--connect-port", "PORT", "connect only to these TCP ports",
     [](const FlagUse& use) { port_list(use.policy.network.connect_ports).insert(parse_port(use.value)); }},
    {"", "--bind-port", "PORT", "bind only these TCP ports",
     [](const FlagUse& use) { port_list(use.policy.network.bind_ports).insert(parse_port(use.value, true)); }},
    {"", "--publish", "[HOST_PORT:]PORT", "make the sandbox's port reachable on the host's loopback",
     [](const FlagUse& use) { use.policy.network.add_publication(use.value); }},

    {"Environment", "--clear-env", "", "pass on only what --keep-env names",
     [](const FlagUse& use) { use.policy.env.clear = true; }},
    {"", "--keep-env", "PATTERN", "pass these variables on",
     [](const FlagUse& use) { use.policy.env.add_patterns({std::string(use.value)}, {}); }},
    {"", "--unset-env", "PATTERN", "remove these variables",
     [](const FlagUse& use) { use.policy.env.add_patterns({}, {std::string(use.value)}); }},
    {"", "--env", "NAME=VALUE", "set a variable", set_variable},

    {"The process", "--cwd", "PATH", "start the program there",
     [](const FlagUse& use) { use.policy.cwd = use.path(); }},
    {"", "--uid", "USER", "run as this user (root only)", [](const FlagUse& use) { use.policy.uid = use.value; }},
    {"", "--gid", "GROUP", "run with this group alone (root only)",
     [](const FlagUse& use) { use.policy.gid = use.value; }},
    {"", "--cap", "NAME", "keep this capability",
     [](const FlagUse& use) { use.policy.capabilities |= parse_capability(use.value); }},
    {"", "--timeout", "SECONDS", "end the sandbox then, with status 124",
     [](const FlagUse& use) { set_limit(use.policy.limits, "timeout", use.value); }},
    {"", "--limit", "NAME=VALUE", "such as memory=1G, cpus=2, cpu_seconds=0.5, processes=64 or tmp_size=100M",
     add_limit},
    {"", "--keep-fd", "N", "leave this descriptor open",
     [](const FlagUse& use) { use.policy.keep_fds.insert(parse_descriptor(use.value)); }},
    {"", "--best-effort", "", "warn of a rule that this host cannot enforce, instead of refusing",
     switch_on<&Policy::best_effort>, Pass::rules, false},

    {"Containers", "--backend", "auto|native|container", "auto uses a container if this host falls short",
     [](const FlagUse& use) { use.policy.backend = kBackends.parse(use.value); }, Pass::rules, false},
    {"", "--image", "IMAGE", "the container's image", [](const FlagUse& use) { use.policy.image = use.value; }},
};

}  // namespace

std::span<const Option> policy_options() { return kOptions; }

const Option& option_named(std::string_view flag) {
  std::vector<std::string_view> known;
  for (const Option& option : kOptions) {
    if (option.flag == flag) return option;
    known.push_back(option.flag);
  }
  fail_unknown("option", flag, known);
}

void apply_option(const Option& option, std::string_view value, Policy& policy, PathExpander& expander) {
  try {
    option.apply({policy, value, {std::string(option.flag), Origin::Source::flag}, expander});
  } catch (const Error& error) {
    if (option.pass == Pass::bases) throw;  // it names its file
    fail("{}: {}", option.flag, error.what());
  }
}

}  // namespace sbx
