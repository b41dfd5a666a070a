#include "support/process.hpp"

#include <grp.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "util/error.hpp"
#include "util/files.hpp"
#include "util/strings.hpp"

namespace sbx::testing {
namespace {

using Clock = std::chrono::steady_clock;

std::pair<Fd, Fd> pipe_for(std::optional<uid_t> owner) {
  auto ends = make_pipe();
  // Or the child could not reopen it as /dev/stdout.
  if (owner) require(fchown(ends.second.get(), *owner, *owner), "give a pipe away");
  return ends;
}

bool prepare_child(const Invocation& invocation, int out, int err) {
  sigset_t none;
  sigemptyset(&none);
  for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
  if (sigprocmask(SIG_SETMASK, &none, nullptr) != 0 || setsid() < 0) return false;
  const bool piped = invocation.terminal.empty();
  const int in = open(piped ? "/dev/null" : invocation.terminal.c_str(), O_RDWR | O_CLOEXEC);
  if (dup2(in, 0) < 0 || dup2(piped ? out : in, 1) < 0 || dup2(piped ? err : in, 2) < 0) return false;
  if (const auto id = invocation.user; id && (setgroups(0, nullptr) != 0 || setgid(*id) != 0 || setuid(*id) != 0)) {
    return false;
  }
  umask(022);
  return chdir(invocation.directory.c_str()) == 0;
}

bool drain(int fd, std::string& into) {
  char buffer[16384];
  pollfd readable{fd, POLLIN, 0};
  const ssize_t count = poll(&readable, 1, 0) > 0 ? read(fd, buffer, sizeof buffer) : 0;
  if (count > 0) into.append(buffer, static_cast<size_t>(count));
  return count > 0;
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
  return stream << "\n  command: " << outcome.command << "\n  status: " << outcome.status
                << "\n  stdout: " << outcome.out << "\n  stderr: " << outcome.err;
}

Process::Process(const Invocation& invocation) : command_(join(invocation.arguments, " ")) {
  auto [out, child_out] = pipe_for(invocation.user);
  auto [err, child_err] = pipe_for(invocation.user);
  const auto arguments = c_strings(invocation.arguments);
  const auto environment = c_strings(invocation.environment);
  pid_ = require(fork(), "fork");
  if (pid_ == 0) {
    if (prepare_child(invocation, child_out.get(), child_err.get())) {
      execvpe(arguments[0], arguments.data(), environment.data());
    }
    _exit(99);
  }
  out_ = std::move(out);
  err_ = std::move(err);
}

// The child is reaped only here, so until then its id, which is also its group's, cannot be given to another.
Process::~Process() {
  kill(pid_, SIGKILL);
  kill(-pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Process::signal(int number) const { require(kill(pid_, number), "send a signal"); }

Outcome Process::finish() {
  Outcome outcome{command_};
  const Fd ended(kernel::call(SYS_pidfd_open, pid_, 0));
  const auto deadline = Clock::now() + std::chrono::minutes(4);
  pollfd watched[] = {{ended.get(), POLLIN, 0}, {out_.get(), POLLIN, 0}, {err_.get(), POLLIN, 0}};
  while (watched[0].revents == 0) {
    if (Clock::now() > deadline) fail("{} hangs; it printed: {}{}", command_, outcome.out, outcome.err);
    poll(watched, std::size(watched), 1000);
    if (watched[1].revents != 0 && !drain(out_.get(), outcome.out)) watched[1].fd = -1;
    if (watched[2].revents != 0 && !drain(err_.get(), outcome.err)) watched[2].fd = -1;
  }
  while (drain(out_.get(), outcome.out) || drain(err_.get(), outcome.err)) continue;

  siginfo_t end{};
  require(waitid(P_PID, static_cast<id_t>(pid_), &end, WEXITED | WNOWAIT), "wait");
  outcome.status = end.si_code == CLD_EXITED ? end.si_status : -end.si_status;
  for (std::string* text : {&outcome.out, &outcome.err}) {
    if (text->ends_with('\n')) text->pop_back();
  }
  return outcome;
}

bool eventually(const std::function<bool()>& condition) {
  const auto deadline = Clock::now() + std::chrono::seconds(40);
  while (!condition()) {
    if (Clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

}  // namespace sbx::testing
