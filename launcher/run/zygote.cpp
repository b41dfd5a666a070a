#include "run/zygote.hpp"

#include <linux/capability.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/exit_status.hpp"
#include "child/descriptors.hpp"
#include "util/error.hpp"
#include "util/passing.hpp"

namespace sbx::run {
namespace {

using kernel::call;

// New processes look their programs up on a copy of it. Only the pages that are touched cost anything.
alignas(16) char zygotes_stack[512 << 10];

}  // namespace

Status Zygote::prepare(const ProcessPlan& plan, child::Ties& ties) {
  if ((plan.credentials.capabilities >> CAP_SYS_PTRACE & 1) != 0) {
    why_not_ = "it keeps the capability sys_ptrace, with which it could take over the helper that starts programs";
    return {};
  }
  int ends[2];
  SBX_TRY(check(call(SYS_socketpair, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, &ends[0]), "make a socket pair"));
  own_end_ = Fd(ends[0]);
  its_end_ = Fd(ties.zygote = ends[1]);
  init_ = ties.parent;
  is_counted_ = std::ranges::count(plan.limits, RLIMIT_NPROC, &ResourceLimit::resource) != 0;
  return {};
}

// The program does not need it, so a failure here is told only to whoever wants to join.
void Zygote::split_off(int second_ruleset, child::Ties& ties) {
  if (ties.zygote < 0) return;
  second_ruleset_ = second_ruleset;
  cgroup_ = ties.cgroup;
  socket_ = ties.zygote;
  program_ = static_cast<pid_t>(call(SYS_getpid));
  pid_ = std::max(clone(enter, std::end(zygotes_stack), CLONE_VM | CLONE_PARENT | SIGCHLD, this), 0);
  if (pid_ == 0) ties.zygote = -1;
}

int Zygote::enter(void* self) { static_cast<Zygote*>(self)->serve(); }

// It runs beside the init in one memory, so it makes only raw system calls.
void Zygote::serve() {
  int kept[] = {socket_, second_ruleset_, cgroup_};
  std::ranges::sort(kept);
  call(SYS_prctl, PR_SET_NAME, "sbx-zygote");
  for (int stream = 0; stream <= 2; ++stream) call(SYS_close, stream);
  if (!child::close_all_but(kept).ok() || !child::die_with(init_).ok()) kernel::exit_process(kExitRefused);
  // A new process must find the numbers of the standard streams taken.
  for (int stream = 0; stream <= 2; ++stream) call(SYS_dup3, socket_, stream, O_CLOEXEC);
  // It ends while the init is still waking up, which is quicker than being killed afterwards.
  pollfd watched[] = {{socket_, POLLIN, 0}, {static_cast<int>(call(SYS_pidfd_open, program_, 0)), POLLIN, 0}};
  if (watched[1].fd == -ESRCH) kernel::exit_process(0);
  for (;;) {
    call(SYS_ppoll, &watched[0], std::size(watched), nullptr, nullptr, 0);
    if (watched[1].revents != 0) kernel::exit_process(0);
    if (watched[0].revents == 0) continue;
    Heritage heritage{second_ruleset_, cgroup_, receive_descriptor(socket_)};
    if (!heritage.passed.valid()) kernel::exit_process(0);
    const long pid = call(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);
    if (pid == 0) {
      (*job_)(heritage);
      kernel::exit_process(kExitRefused);
    }
    call(SYS_write, socket_, &pid, sizeof pid);
  }
}

int Zygote::keep_own_end() {
  its_end_ = {};
  return own_end_.get();
}

// The init must not touch its memory while that is being copied, so it waits. A program may keep stopping the zygote.
pid_t Zygote::start(int passed, const Job& job) {
  constexpr int kMostPauses = 100;
  if (pid_ == 0 || !own_end_.valid()) fail("this sandbox cannot be joined: {}", why_not_);
  job_ = &job;
  pollfd answer{own_end_.get(), POLLIN, 0};
  if (send_descriptor(own_end_.get(), passed) >= 0) {
    for (int pauses = 0; poll(&answer, 1, 20) <= 0 && pauses < kMostPauses; ++pauses) kill(pid_, SIGCONT);
  }
  long pid = 0;
  if (recv(own_end_.get(), &pid, sizeof pid, MSG_DONTWAIT) == sizeof pid) {
    require(check(pid, "start a process in the sandbox"));
    return static_cast<pid_t>(pid);
  }
  kill(pid_, SIGKILL);
  siginfo_t ignored{};
  waitid(P_PID, static_cast<id_t>(pid_), &ignored, WEXITED | WNOWAIT);
  note_end_of(pid_);
  fail("this sandbox cannot be joined: {}", why_not_);
}

// An idle process takes its place in the count, or the program would gain one by killing it.
void Zygote::note_end_of(pid_t child) {
  if (child != pid_) return;
  why_not_ = "its helper sbx-zygote has been killed";
  own_end_ = {};
  pid_ = is_counted_ ? static_cast<pid_t>(std::max(call(SYS_clone, SIGCHLD, 0, 0, 0, 0), -1L)) : -1;
  if (pid_ == 0) {
    for (int stream = 0; stream <= 2; ++stream) close(stream);
    if (child::close_all_but({}).ok() && child::die_with(init_).ok()) poll(nullptr, 0, -1);
    kernel::exit_process(0);
  }
  pid_ = std::max(pid_, 0);
}

void Zygote::dismiss() {
  if (pid_ == 0) return;
  kill(pid_, SIGKILL);
  waitpid(std::exchange(pid_, 0), nullptr, __WALL);
}

}  // namespace sbx::run
