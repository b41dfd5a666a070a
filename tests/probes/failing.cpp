// failing PROCESS CALL ERRNO COMMAND...: runs a command, and makes one system call of one of its processes fail. Both
// are counted from 0, and the count ends where a process calls sched_yield. The name of the call goes to descriptor 3.
#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <string>
#include <vector>

#include "kernel/fd.hpp"
#include "kernel/syscalls.hpp"

namespace {

// A process that is stopped at a system call.
class StoppedCall {
 public:
  explicit StoppedCall(pid_t pid) : pid_(pid) { transfer(PTRACE_GETREGSET, NT_PRSTATUS, registers_); }

#ifdef __x86_64__
  uint32_t number() const { return static_cast<uint32_t>(registers_.orig_rax); }
  void skip() { store(registers_.orig_rax, -1); }
  void fail_with(int error) { store(registers_.rax, -error); }
#else
  uint32_t number() const { return static_cast<uint32_t>(registers_.regs[8]); }
  void skip() {
    int none = -1;
    transfer(PTRACE_SETREGSET, NT_ARM_SYSTEM_CALL, none);
  }
  void fail_with(int error) { store(registers_.regs[0], -error); }
#endif

 private:
  template <typename Set>
  void transfer(__ptrace_request request, long kind, Set& set) const {
    iovec memory{&set, sizeof set};
    ptrace(request, pid_, kind, &memory);
  }

  void store(unsigned long long& place, long value) {
    place = static_cast<unsigned long long>(value);
    transfer(PTRACE_SETREGSET, NT_PRSTATUS, registers_);
  }

  pid_t pid_;
  user_regs_struct registers_{};
};

class Fault {
 public:
  Fault(long call, int error) : stops_left_(2 * call), error_(error) {}

  bool is_pending() const { return stops_left_ >= -1; }

  // Each call stops twice: on the way in, and on the way out.
  void at_stop(pid_t pid) {
    StoppedCall call(pid);
    if (stops_left_ == -1) call.fail_with(error_);
    if (stops_left_ >= 0 && (call.number() == SYS_sched_yield || call.number() == SYS_exit_group)) stops_left_ = -1;
    if (stops_left_-- != 0) return;
    const auto known = sbx::kernel::syscall_with_number(sbx::kernel::kNativeArch, call.number());
    sbx::write_all(3, known ? sbx::kernel::syscall_name(*known) : "unknown");
    call.skip();
  }

 private:
  long stops_left_;
  int error_;
};

}  // namespace

int main(int argc, char** argv) {
  constexpr int kPatienceInSeconds = 60;
  constexpr long kOptions = PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                            PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC;
  if (argc < 5) return 2;
  const size_t victim = std::stoul(argv[1]);
  Fault fault(std::stol(argv[2]), std::stoi(argv[3]));
  if (fork() == 0) {
    close(3);
    if (ptrace(PTRACE_TRACEME, 0, 0, 0) == 0) execvp(argv[4], argv + 4);
    return 2;
  }
  alarm(kPatienceInSeconds);
  std::vector<pid_t> processes;
  int status = 0;
  for (pid_t pid = 0; (pid = waitpid(-1, &status, __WALL)) > 0;) {
    if (!WIFSTOPPED(status)) continue;
    const bool is_new = std::find(processes.begin(), processes.end(), pid) == processes.end();
    if (is_new) processes.push_back(pid);
    if (is_new) ptrace(PTRACE_SETOPTIONS, pid, 0, kOptions);
    const int signal = WSTOPSIG(status);
    if (signal == (SIGTRAP | 0x80)) fault.at_stop(pid);
    const bool is_watched = victim < processes.size() && processes[victim] == pid && fault.is_pending();
    ptrace(is_watched ? PTRACE_SYSCALL : PTRACE_CONT, pid, 0, is_new || (signal & 0x7f) == SIGTRAP ? 0 : signal);
  }
  return 0;
}
