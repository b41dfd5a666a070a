#include "cli/options.hpp"

#include "policy/loader.hpp"
#include "policy/words.hpp"
#include "util/files.hpp"

namespace sbx::cli {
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

constexpr Option kOptions[] = {
    {"Policies to start from", "--policy", "FILE", "a policy file",
     [](const FlagUse& use) { PolicyLoader(use.policy).merge_file(std::string(use.value)); }, Pass::bases},
    {"", "--profile", "NAME", "a profile; `sbx-launch profiles` lists them",
     [](const FlagUse& use) { PolicyLoader(use.policy).merge_profile(use.value); }, Pass::bases},

    {"System calls", "-p", "PROMISES", "allow only these, as in -p \"stdio rpath\"",
     [](const FlagUse& use) { use.policy.add_promises(parse_promises(use.value)); }},
    {"", "--deny", "PROMISES", "take these promises away",
     [](const FlagUse& use) { use.policy.deny_promises(parse_promises(use.value)); }, Pass::denials},
    {"", "--penalty", "eperm|kill", "what a denied call gets (default: eperm)",
     [](const FlagUse& use) { use.policy.penalty = kPenalties.parse(use.value); }},

    {"Path rules (with any of them, all else is denied)", "-v", "[PERM:]PATH",
     "grant r(ead), w(rite), x, c(reate); ? if it may be missing", add_path_rule},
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

    {"Private views", "--readonly-root", "", "make every mount read-only, except what is granted w or c",
     switch_on<&Policy::readonly_root>},
    {"", "-d", "DIR", "keep DIR really writable under any view",
     [](const FlagUse& use) { use.policy.writable.push_back(use.path()); }},
    {"", "--private-tmp", "", "own /tmp, /var/tmp and $TMPDIR", switch_on<&Policy::private_tmp>},

    {"Network", "--no-network", "", "only a loopback of its own",
     [](const FlagUse& use) { use.policy.network = NetworkMode::none; }},

    {"The process", "--cwd", "PATH", "start the program there",
     [](const FlagUse& use) { use.policy.cwd = use.path(); }},
    {"", "--keep-fd", "N", "leave this descriptor open",
     [](const FlagUse& use) { use.policy.keep_fds.insert(parse_descriptor(use.value)); }},
    {"", "--best-effort", "", "warn of a rule that this host cannot enforce, instead of refusing",
     switch_on<&Policy::best_effort>},
};

}  // namespace

std::span<const Option> policy_options() { return kOptions; }

}  // namespace sbx::cli
