#include "git/command.hpp"

#include <linux/capability.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>

#include "host/local.hpp"
#include "policy/words.hpp"
#include "run/probes.hpp"
#include "util/children.hpp"
#include "util/files.hpp"
#include "util/path.hpp"
#include "util/strings.hpp"

namespace sbx::git {
namespace {

constexpr size_t kMostOutput = size_t{256} << 20;

// The system's comes first, because a project can put a git of its own on the user's PATH.
std::string find_git() {
  const std::string search = "/usr/bin:/bin:/usr/local/bin:" + variable("PATH").value_or("");
  for (const std::string_view directory : split(search, ":")) {
    const std::string path = join_path(directory, "git");
    if (directory.starts_with('/') && access(path.c_str(), X_OK) == 0) return resolve_path(path).path;
  }
  fail("git is not installed");
}

Policy policy_for(const Reach& reach, const std::string& program) {
  const Host host = inspect_host();
  Policy policy;
  policy.add_promises(parse_promises("stdio rpath wpath thread"));  // it always opens /dev/null for writing
  if (!reach.writable.empty()) policy.add_promises(parse_promises("cpath flock"));
  if (reach.sets_modes) policy.add_promises(Promise::fattr);
  policy.system = true;
  policy.add_rule({{program}, kReadExecute});
  policy.add_rule({{"/dev/null"}, kReadWrite});
  policy.add_rule({{"/dev/urandom", true}, kRead});
  for (const std::string& path : reach.readable) policy.add_rule({{path, true}, kRead});
  for (const std::string& path : reach.writable) policy.add_rule({{path}, kReadWriteCreate});
  if (reach.account) {
    policy.uid = std::to_string(reach.account->uid);
    policy.gid = std::to_string(reach.account->gid);
  } else if (host.has_capability(CAP_DAC_READ_SEARCH)) {
    policy.capabilities = uint64_t{1} << CAP_DAC_READ_SEARCH;
  }
  if (!host.no_landlock) return policy;
  if (run::probe_namespaces(host) || probe_seccomp()) fail("git cannot be confined here: {}", host.no_landlock->cause);
  policy.private_root = policy.best_effort = true;
  return policy;
}

std::string content_of(const Fd& file) {
  require(lseek(file.get(), 0, SEEK_SET), "read what git wrote");
  std::string text = read_up_to(file.get(), kMostOutput, "what git wrote");
  if (text.size() > kMostOutput) fail("git wrote more than {} MiB", kMostOutput >> 20);
  return text;
}

// A child cannot be waited for while SIGCHLD is ignored, and the program is to inherit that as it was.
class ChildrenAwaited {
 public:
  ChildrenAwaited() {
    const struct sigaction usual {};
    sigaction(SIGCHLD, &usual, &before_);
  }
  ChildrenAwaited(const ChildrenAwaited&) = delete;
  ChildrenAwaited& operator=(const ChildrenAwaited&) = delete;
  ~ChildrenAwaited() { sigaction(SIGCHLD, &before_, nullptr); }

 private:
  struct sigaction before_ {};
};

}  // namespace

Process::~Process() {
  if (!child_.pidfd.valid()) return;
  kernel::call(SYS_pidfd_send_signal, child_.pidfd.get(), SIGKILL, nullptr, 0);
  reap(child_.pid);
}

std::optional<run::Outcome> Process::wait(int milliseconds) {
  pollfd ended{child_.pidfd.get(), POLLIN, 0};
  if (milliseconds >= 0 && poll(&ended, 1, milliseconds) == 0) return std::nullopt;
  return run::Outcome::from_wait_status(run::wait_for(std::exchange(child_, {}).pidfd.get()));
}

Fd file_with(std::string_view text) {
  Fd file(require(memfd_create("git", MFD_CLOEXEC), "make a file in memory"));
  require(check(write_all(file.get(), text), "write to a file in memory"));
  require(lseek(file.get(), 0, SEEK_SET), "rewind a file in memory");
  return file;
}

Git::Git(const std::string& repository, std::string work_tree, Reach reach)
    : work_tree_(std::move(work_tree)),
      reach_(std::move(reach)),
      environment_(Words{"GIT_DIR=" + repository, "LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1", "GIT_NO_REPLACE_OBJECTS=1",
                         "GIT_OPTIONAL_LOCKS=0", "GIT_FLUSH=1", "GIT_COMMITTER_NAME=sbx",
                         "GIT_COMMITTER_EMAIL=sbx@localhost"}) {}

Git Git::with(std::string_view name, std::string_view value) const {
  Git other = *this;
  other.environment_.set(name, value);
  return other;
}

Git Git::with_setting(const std::string& assignment) const {
  Git other = *this;
  other.settings_.push_back(assignment);
  return other;
}

Git Git::with_patience(int milliseconds) const {
  Git other = *this;
  other.patience_ = milliseconds;
  return other;
}

Git Git::with_users_settings() const {
  Git other = *this;
  other.environment_.unset("GIT_CONFIG_NOSYSTEM");
  for (const char* name :
       {"HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"}) {
    if (const auto value = variable(name)) other.environment_.set(name, *value);
  }
  return other;
}

std::unique_ptr<Process> Git::start(const Words& arguments, int input, int output, int errors) const {
  Words command{find_git()};
  for (const std::string& setting : settings_) command.insert(command.end(), {"-c", setting});
  command.insert(command.end(), arguments.begin(), arguments.end());
  const Policy policy = policy_for(reach_, command[0]);
  Target target{std::move(command), environment_, work_tree_, {{{input, 0}, {output, 1}, {errors, 2}}}};
  // One that is killed with sbx would leave its lock files behind.
  target.has_own_session = !reach_.writable.empty();
  run::Run launch(policy, {.way = Way::spawn, .target = std::move(target)});
  launch.start();
  return std::make_unique<Process>(launch.release());
}

std::optional<std::string> Git::attempt(const Words& arguments, int input, int output) const {
  const ChildrenAwaited awaited;
  const Fd errors = file_with("");
  const auto outcome = start(arguments, input, output, errors.get())->wait(patience_);
  if (!outcome) return "it does not answer";
  if (outcome->succeeded() || (arguments[0] == "diff" && outcome->exit_status() == 1)) return std::nullopt;
  const std::string said = content_of(errors);
  const auto lines = split(said, "\n");
  return lines.empty() ? "it failed" : join(std::span(lines).first(std::min<size_t>(lines.size(), 2)), "; ");
}

void Git::filter(const Words& arguments, int input, int output) const {
  if (const auto complaint = attempt(arguments, input, output)) fail("git {}: {}", arguments[0], *complaint);
}

std::string Git::output(const Words& arguments, std::string_view input) const {
  const Fd printed = file_with("");
  filter(arguments, file_with(input).get(), printed.get());
  return content_of(printed);
}

std::optional<std::string> Git::answer(const Words& arguments) const {
  const Fd printed = file_with("");
  if (attempt(arguments, file_with("").get(), printed.get())) return std::nullopt;
  const std::string text = content_of(printed);
  return text.substr(0, text.find('\n'));
}

}  // namespace sbx::git
