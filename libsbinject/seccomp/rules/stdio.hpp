// What a program may do with itself and with the descriptors it has.
#pragma once

#include <asm/ioctls.h>
#include <asm/termbits.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include <cerrno>

#include "seccomp/rules/builder.hpp"

namespace sbx::seccomp::rules {

constexpr void add_memory(Builder& table) {
  table.allow(when(stdio, loading), "brk munmap");
  table.allow(when(stdio), "mremap msync mincore mlock mlock2 munlock mlockall munlockall mseal map_shadow_stack");
  table.allow(when(stdio), "membarrier memfd_create get_mempolicy set_mempolicy set_mempolicy_home_node mbind");
  table.allow(when(stdio), "madvise");

  table.allow(when(prot_exec, loading), "mmap mprotect");
  table.allow(when(prot_exec), "pkey_mprotect pkey_alloc pkey_free");
  table.allow(when(stdio), "mmap mprotect pkey_mprotect", {arg(2).lacks(PROT_EXEC)});
  table.fail(kAlways, "mmap mprotect pkey_mprotect", EACCES);  // NSS modules and regex JITs are optional
  table.fail(kAlways, "pkey_alloc", ENOSPC);
}

constexpr void add_descriptors(Builder& table) {
  constexpr uint32_t kFcntlDupQuery = 1027;
  constexpr uint32_t kFcntlCreatedQuery = 1028;

  table.allow(when(stdio, loading), "read pread64 write writev close fstat");
  table.allow(when(stdio), "readv preadv preadv2 pwrite64 pwritev pwritev2 lseek close_range dup dup2 dup3");
  table.allow(when(stdio), "pipe pipe2 sendfile splice tee vmsplice copy_file_range fadvise64 readahead cachestat");
  table.allow(when(stdio), "fsync fdatasync sync syncfs sync_file_range ftruncate fallocate");
  table.allow(when(stdio), "fstatfs fgetxattr flistxattr getdents getdents64 getcwd umask");
  table.allow(when(stdio), "poll ppoll select pselect6 eventfd eventfd2 signalfd signalfd4");
  table.allow(when(stdio), "epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2");
  table.allow(when(stdio), "io_setup io_destroy io_submit io_cancel io_getevents io_pgetevents");

  // This is how libc spells fstat. The filter cannot see that the path is empty, so stdio can stat any path.
  table.allow(when(stdio), "newfstatat", {arg(3).has_any(AT_EMPTY_PATH)});
  table.allow(when(stdio), "statx", {arg(2).has_any(AT_EMPTY_PATH)});

  table.allow(when(stdio, loading), "fcntl", {arg(1).between(F_DUPFD, F_SETFL)});
  table.allow(when(stdio), "fcntl", {arg(1).between(F_DUPFD_CLOEXEC, F_GET_SEALS)});  // with the pipe size and seals
  table.allow(when(stdio), "fcntl", {arg(1).between(kFcntlDupQuery, kFcntlCreatedQuery)});
  table.allow_values(when(stdio), "ioctl", arg(1), {FIONREAD, FIONBIO, FIONCLEX, FIOCLEX, TIOCOUTQ});
}

constexpr void add_own_process(Builder& table) {
  constexpr uint32_t kSetVma = 0x53564d41;
  constexpr uint32_t kGetAuxv = 0x41555856;
  constexpr uint32_t kQueryPersonality = 0xffffffff;

  table.allow(kAlways, "exit exit_group rt_sigreturn restart_syscall uretprobe uprobe");
  table.allow(when(stdio, loading), "arch_prctl set_tid_address set_robust_list rseq getrandom futex uname");
  table.allow(when(stdio, loading), "getpid getuid getgid");
  table.allow(when(stdio), "gettid getppid geteuid getegid getresuid getresgid getgroups getpgrp getpgid getsid");
  table.allow(when(stdio), "capget getrlimit getrusage getpriority ioprio_get getcpu times sysinfo rseq_slice_yield");
  table.allow(when(stdio), "sched_yield sched_getaffinity sched_getparam sched_getscheduler sched_getattr");
  table.allow(when(stdio), "sched_get_priority_max sched_get_priority_min sched_rr_get_interval");
  table.allow(when(stdio), "futex_waitv futex_wake futex_wait futex_requeue");
  table.allow(when(stdio), "clock_gettime clock_getres clock_nanosleep gettimeofday time nanosleep pause alarm");
  table.allow(when(stdio), "getitimer setitimer timerfd_create timerfd_gettime timerfd_settime");
  table.allow(when(stdio), "timer_create timer_delete timer_gettime timer_settime timer_getoverrun");
  table.allow(when(stdio), "rt_sigaction rt_sigprocmask rt_sigpending rt_sigsuspend rt_sigtimedwait sigaltstack");
  table.allow(when(stdio), "personality", {arg(0).is(kQueryPersonality)});

  table.allow(when(stdio), "prctl", {arg(0).between(PR_SET_PDEATHSIG, PR_SET_DUMPABLE)});
  table.allow(when(stdio), "prctl", {arg(0).between(PR_SET_NAME, PR_GET_NAME)});
  table.allow(when(stdio), "prctl", {arg(0).between(PR_SET_TIMERSLACK, PR_GET_TIMERSLACK)});
  table.allow(when(stdio), "prctl", {arg(0).between(PR_SVE_SET_VL, PR_GET_TAGGED_ADDR_CTRL)});  // CPU features
  table.allow_values(when(stdio), "prctl", arg(0), {PR_GET_SECUREBITS, kSetVma, kGetAuxv});

  // Narrowing the sandbox further.
  table.allow(when(stdio, loading), "seccomp landlock_create_ruleset landlock_add_rule landlock_restrict_self");
  table.allow(when(stdio), "prctl", {arg(0).between(PR_GET_SECCOMP, PR_CAPBSET_DROP)});
  table.allow(when(stdio), "prctl", {arg(0).between(PR_SET_NO_NEW_PRIVS, PR_GET_THP_DISABLE)});
  table.allow(when(stdio), "prctl", {arg(0).is(PR_CAP_AMBIENT)});
  table.allow(when(stdio), "capset");  // cannot add to the permitted set
}

constexpr void add_terminal(Builder& table) {
  table.allow(when(tty), "ioctl", {arg(1).between(TCGETS, TIOCSWINSZ)});  // the terminal guard took TIOCSTI out
  table.allow(when(tty), "ioctl", {arg(1).between(TIOCSBRK, TIOCGSID)});
  table.allow(when(tty), "ioctl", {arg(1).between(TCSETS2, TCSETSF2)});
  table.allow_values(when(tty), "ioctl", arg(1),
                     {TCGETS2, TIOCNOTTY, TIOCPKT, TIOCGETD, TCSBRKP, TIOCGPTN, TIOCSPTLCK, TIOCGPTPEER});
  table.allow(when(tty), "setpgid setsid");

  // isatty() and its kin.
  for (const uint32_t request : std::initializer_list<uint32_t>{TCGETS, TCGETS2, TIOCGWINSZ, TIOCGPGRP}) {
    table.fail(kAlways, "ioctl", ENOTTY, {arg(1).is(request)});
  }
}

}  // namespace sbx::seccomp::rules
