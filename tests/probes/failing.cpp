// failing WHERE CALL ERRNO COMMAND...: runs a command, and makes one system call fail, counted from 0. The name of the
// call goes to descriptor 3. WHERE says which calls are counted:
//   a number  those of that process, counted from 0, until it has become the program and calls sched_yield
//   a file    those of all of sbx's processes while the file exists; if it names calls, only those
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
#include "util/files.hpp"
#include "util/format.hpp"
#include "util/strings.hpp"

namespace {

// A process that is stopped at a system call.
class StoppedCall {
 public:
  explicit StoppedCall(pid_t pid) : pid_(pid) { transfer(PTRACE_GETREGSET, NT_PRSTATUS, registers_); }

  bool is_entering() const {
    __ptrace_syscall_info stop{};
    return ptrace(PTRACE_GET_SYSCALL_INFO, pid_, sizeof stop, &stop) > 0 && stop.op == PTRACE_SYSCALL_INFO_ENTRY;
  }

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

std::string content_of(const std::string& path) { return sbx::read_small_file(path).value_or(""); }

bool is_of_sbx(pid_t pid) { return content_of(sbx::text_of("/proc/{}/comm", pid)).starts_with("sbx"); }

class Fault {
 public:
  Fault(std::string where, long call, int error) : where_(std::move(where)), calls_left_(call), error_(error) {}

  // `index` says how many processes came before.
  bool watches(pid_t pid, size_t index) const {
    if (calls_left_ < 0) return pid == victim_;
    return index_ ? index == index_ : is_of_sbx(pid);
  }

  // Each call stops twice: on the way in, and on the way out.
  void at_stop(pid_t pid) {
    StoppedCall call(pid);
    if (pid == victim_) {
      call.fail_with(error_);
      victim_ = 0;
    }
    if (calls_left_ < 0 || !call.is_entering()) return;
    const auto known = sbx::kernel::syscall_with_number(sbx::kernel::kNativeArch, call.number());
    const std::string_view name = known ? sbx::kernel::syscall_name(*known) : "unknown";
    if (index_ && ((name == "sched_yield" && !is_of_sbx(pid)) || name == "exit_group")) calls_left_ = -1;
    if (!(index_ || is_counted(name)) || calls_left_-- != 0) return;
    sbx::write_all(3, name);
    call.skip();
    victim_ = pid;
  }

 private:
  bool is_counted(std::string_view name) const {
    const auto names = sbx::read_small_file(where_);
    return names && !name.starts_with("exit") &&
           (names->empty() || std::ranges::count(sbx::split(*names, " \n"), name) != 0);
  }

  const std::string where_;
  const std::optional<uint64_t> index_ = sbx::parse_number(where_, INT32_MAX);
  long calls_left_;
  int error_;
  pid_t victim_ = 0;  // until its call has returned
};

}  // namespace

int main(int argc, char** argv) {
  constexpr int kPatienceInSeconds = 60;
  constexpr long kOptions = PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                            PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC;
  if (argc < 5) return 2;
  Fault fault(argv[1], std::stol(argv[2]), std::stoi(argv[3]));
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
    const auto index = static_cast<size_t>(std::ranges::find(processes, pid) - processes.begin());
    const bool is_new = index == processes.size();
    if (is_new) processes.push_back(pid);
    if (is_new) ptrace(PTRACE_SETOPTIONS, pid, 0, kOptions);
    const int signal = WSTOPSIG(status);
    if (signal == (SIGTRAP | 0x80)) fault.at_stop(pid);
    ptrace(fault.watches(pid, index) ? PTRACE_SYSCALL : PTRACE_CONT, pid, 0,
           is_new || (signal & 0x7f) == SIGTRAP ? 0 : signal);
  }
  return 0;
}
