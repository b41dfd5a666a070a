#pragma once

#include <asm/ioctls.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <linux/sockios.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/shm.h>

#include <cerrno>
#include <csignal>

#include "seccomp/rules/builder.hpp"

namespace sbx::seccomp::rules {

constexpr void add_children(Builder& table) {
  table.allow(when(proc).and_also(thread), "clone");
  table.allow(when(proc), "clone", {arg(0).lacks(CLONE_THREAD)});
  table.allow(when(thread), "clone", {arg(0).has_any(CLONE_THREAD)});
  table.allow(when(proc, thread), "unshare");                      // the base guard took the namespaces out
  table.allow(when(stdio), "unshare", {arg(0).is(CLONE_THREAD)});  // only asks whether there are other threads
  table.allow(when(proc), "fork vfork setpgid setsid pidfd_open");
  table.allow(when(proc, debug), "wait4 waitid");
  table.fail(kAlways, "wait4 waitid", ECHILD);  // shells look for children that they never had
  table.allow(when(proc), "prctl", {arg(0).between(PR_SET_CHILD_SUBREAPER, PR_GET_CHILD_SUBREAPER)});
  table.allow(when(exec), "execve execveat");
}

constexpr void add_signals(Builder& table) {
  table.allow(when(proc), "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo pidfd_send_signal");
  // musl signals its threads with tkill, which does not say whose thread is meant.
  table.allow(when(signals_by_landlock, own_pids).and_also(thread), "tkill");
  table.allow(when(stdio), "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo", {arg(0).is_own_pid()});
  table.allow(when(tty), "kill", {arg(0).is(0), arg(1).is(SIGTSTP)});  // how editors suspend themselves

  // These aim SIGIO at a process.
  table.allow(when(proc), "fcntl", {arg(1).between(F_SETOWN, F_GETSIG)});
  table.allow(when(proc), "fcntl", {arg(1).between(F_SETOWN_EX, F_GETOWN_EX)});
  table.allow(when(proc), "ioctl", {arg(1).is(FIOASYNC)});
}

constexpr void add_limits(Builder& table) {
  table.allow(when(proc), "setpriority ioprio_set sched_setattr setrlimit");
  table.allow(when(proc, thread), "sched_setaffinity sched_setparam sched_setscheduler");

  // Nothing but a pid namespace stops prlimit from ending an outside process with a limit of zero.
  table.allow(when(proc).and_also(own_pids), "prlimit64");
  table.allow(when(stdio, loading), "prlimit64", {arg(2).is_null()});
  table.allow(when(proc), "prlimit64", {arg(0).is(0)});
  table.allow(when(proc), "prlimit64", {arg(0).is_own_pid()});
  table.allow(when(stdio), "prlimit64", {arg(0).is(0), arg(1).is(RLIMIT_CORE)});  // ASan insists
  table.allow(when(stdio), "setrlimit", {arg(0).is(RLIMIT_CORE)});
  table.fail(kAlways, "prlimit64 setrlimit", EPERM);  // runtimes try to raise their descriptor limit
}

constexpr void add_identity(Builder& table) {
  constexpr std::string_view kIdChanges = "setuid setgid setreuid setregid setresuid setresgid setfsuid setfsgid";
  table.allow(when(id), kIdChanges);
  table.allow(when(id), "setgroups");
  table.allow_values(when(id), "prctl", arg(0), {PR_GET_KEEPCAPS, PR_SET_KEEPCAPS, PR_SET_SECUREBITS});

  // posix_spawn resets the ids to what they are, and make stops if that fails.
  table.allow(when(proc), "setresuid", {arg(0).keeps_uid(), arg(1).keeps_uid(), arg(2).keeps_uid()});
  table.allow(when(proc), "setresgid", {arg(0).keeps_gid(), arg(1).keeps_gid(), arg(2).keeps_gid()});
  table.fail(kAlways, kIdChanges, EPERM);  // busybox drops privileges that it does not have
}

constexpr void add_ipc(Builder& table) {
  table.allow(when(ipc), "shmget shmctl shmdt semget semctl semop semtimedop msgget msgctl msgsnd msgrcv");
  table.allow(when(ipc), "mq_open mq_unlink mq_timedsend mq_timedreceive mq_notify mq_getsetattr");
  table.allow(when(ipc).and_also(prot_exec), "shmat");
  table.allow(when(ipc), "shmat", {arg(2).lacks(SHM_EXEC)});
}

constexpr void add_debugging(Builder& table) {
  table.allow(when(debug), "ptrace process_vm_readv process_vm_writev kcmp pidfd_open pidfd_getfd get_robust_list");
  table.allow(when(debug), "prctl", {arg(0).is(PR_SET_PTRACER)});
  table.allow(when(debug), "personality", {arg(0).lacks(~uint32_t{ADDR_NO_RANDOMIZE})});
}

}  // namespace sbx::seccomp::rules
