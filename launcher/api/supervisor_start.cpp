#include "api/supervisor_start.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "api/supervision.hpp"
#include "child/fresh_start.hpp"
#include "child/shared_clone.hpp"
#include "kernel/capabilities.hpp"
#include "plan/serialise.hpp"
#include "run/channel.hpp"
#include "util/children.hpp"
#include "util/strings.hpp"

namespace sbx::api {
namespace {

using Kind = run::Message::Kind;

// Unless it is root, a process loses its capabilities at exec, and the policy may rely on them. Those that cannot be
// carried over are missed by the plan, which then refuses.
void carry_capabilities() {
  kernel::Capabilities own;
  if (kernel::call(SYS_geteuid) == 0 || own.read() != 0) return;
  const uint64_t held = own.permitted();
  own.make_permitted_inheritable();
  if (held == 0 || own.write() != 0) return;
  for (int capability = 0; capability < 64; ++capability) {
    if ((held >> capability & 1) != 0) kernel::call(SYS_prctl, PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0, 0);
  }
}

// The supervisor's own descriptors get the numbers above the program's.
class Descriptors {
 public:
  explicit Descriptors(std::vector<Redirection> programs) : all_(std::move(programs)) {
    for (const auto& [from, to] : all_) highest_ = std::max(highest_, to);
  }

  int add(int fd) { return all_.emplace_back(Redirection{fd, ++highest_}).to; }
  std::span<Redirection> all() { return all_; }

 private:
  std::vector<Redirection> all_;
  int highest_ = STDERR_FILENO;
};

Status execute(int launcher, Descriptors descriptors, int channel, run::Child& started) {
  const int program = descriptors.add(launcher);
  const std::vector<std::string> words{std::string(kSupervisorName), std::to_string(channel)};
  const std::vector<char*> arguments = c_strings(words);
  Status status;
  int pidfd = -1;
  const child::SignalsBlocked blocked;
  const long pid = child::clone_until_exec(CLONE_VM | CLONE_PIDFD, &pidfd, [&] {
    child::reset_signals();
    carry_capabilities();
    status = child::redirect(descriptors.all());
    if (!status.ok()) return;
    status = check(kernel::call(SYS_execveat, program, "", arguments.data(), environ, AT_EMPTY_PATH),
                   "execute sbx-launch as the supervisor");
  });
  SBX_TRY(check(pid, "start a supervisor"));
  run::Child made{static_cast<pid_t>(pid), Fd(pidfd)};
  if (status.ok())
    started = std::move(made);
  else
    reap(made.pid);
  return status;
}

void wait_until_started(const run::Channel& channel, const run::Warn& warn, ChildRecord& record) {
  bool has_answered = false;
  while (const auto message = channel.receive()) {
    has_answered = true;
    if (message->kind == Kind::failed) throw error_for(message->as_start_failure());
    if (message->kind == Kind::error) throw message->as_error();
    if (message->kind == Kind::warning) warn(message->payload);
    if (message->kind != Kind::started) continue;
    record.is_supervisor = true;
    record.init = message->value;
    return;
  }
  if (!has_answered) throw Error("the supervisor ended before it had its order", Error::Cause::system);
  record.mailbox.reset();
}

}  // namespace

run::Child start_supervisor(const Policy& policy, const Target& target, std::optional<uint64_t> max_output,
                            CarriedLauncher& carried, const run::Warn& warn, ChildRecord& record) {
  const std::vector<Redirection>& programs = target.descriptors.value();
  Descriptors descriptors(programs);
  Handover handover{.is_captured = max_output ? 1U : 0U, .max_output = max_output.value_or(0), .caller = getpid()};
  std::vector<Fd> files;
  const auto add_spool = [&](auto& reader) {
    reader.emplace(files.emplace_back(Spool::make_file()).get());
    return descriptors.add(files.back().get());
  };
  if (target.is_measured || fits_file_size_limit(Spool::kEmptySize)) handover.mailbox = add_spool(record.mailbox);
  if (!record.mailbox) warn("under a file size limit of 0, warnings that arise after the start are lost");
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    if (max_output && std::ranges::count(programs, stream, &Redirection::to) == 0)
      handover.spools[stream - 1] = add_spool(record.spools[stream - 1]);
  }
  auto [ours, theirs] = run::Channel::make_pair();
  const int channel = descriptors.add(theirs.fd());

  run::Child started;
  // The caller's own sandbox may not let it execute the installed one.
  if (const Fd installed = open_installed_launcher();
      !installed.valid() || !execute(installed.get(), descriptors, channel, started).ok())
    require(execute(carried.open().get(), descriptors, channel, started));
  theirs = {};
  try {
    ours.send({Kind::start, 0,
               std::string(reinterpret_cast<const char*>(&handover), sizeof handover) + serialise(policy, target)});
    wait_until_started(ours, warn, record);
  } catch (...) {
    kernel::call(SYS_pidfd_send_signal, started.pidfd.get(), SIGKILL, nullptr, 0);
    reap(started.pid);
    throw;
  }
  return started;
}

}  // namespace sbx::api
