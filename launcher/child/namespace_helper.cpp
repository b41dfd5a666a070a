#include "child/namespace_helper.hpp"

#include <poll.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "child/fresh_start.hpp"
#include "child/namespaces.hpp"
#include "child/placement.hpp"
#include "child/shared_clone.hpp"
#include "util/passing.hpp"

namespace sbx::child {
namespace {

using kernel::call;

struct Kind {
  int flag;
  char name[8];
};

// In the order in which they are sent.
constexpr Kind kEarlyKinds[] = {{CLONE_NEWUSER, "user"}, {CLONE_NEWNS, "mnt"}, {CLONE_NEWIPC, "ipc"}};

bool enter_next(int socket, int flag) { return call(SYS_setns, receive_descriptor(socket).get(), flag) == 0; }

// Of the host's mount table, which the helper opened just before it copied the mounts.
bool is_unchanged(const Fd& mount_table) {
  pollfd changed{mount_table.get(), POLLPRI, 0};
  const timespec at_once{};
  return mount_table.valid() && call(SYS_ppoll, &changed, 1, &at_once, nullptr, 0) == 0;
}

}  // namespace

// If it cannot be started, there is nothing to receive, as after any other failure.
NamespaceHelper::NamespaceHelper(Namespaces expected) : expected_(std::move(expected)) {
  int ends[2];
  if (call(SYS_socketpair, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, &ends[0]) != 0) return;
  socket_ = Fd(ends[0]);
  const Fd its_end(its_socket_ = ends[1]);
  const SignalsBlocked blocked;
  pid_ = clone(serve, std::end(stack_), CLONE_VM, this);
  if (pid_ > 0) static_cast<void>(move_to_other_cpu(pid_));  // it starts no program
}

// The helper runs on this object, so there is no going on without its end.
NamespaceHelper::~NamespaceHelper() {
  long result = -EINTR;
  while (pid_ > 0 && result == -EINTR) result = call(SYS_wait4, pid_, nullptr, __WALL, nullptr);
  if (pid_ > 0 && result < 0) kernel::exit_process(kExitRefused);
}

// Entering a mount namespace would undo a chroot. Whoever can make a user namespace is in none.
int NamespaceHelper::made_first() const {
  return (expected_.flags & CLONE_NEWUSER) != 0 ? expected_.flags & ~(CLONE_NEWNET | CLONE_NEWPID) : 0;
}

int NamespaceHelper::serve(void* self) {
  return static_cast<NamespaceHelper*>(self)->make_and_send().ok() ? 0 : kExitRefused;
}

Status NamespaceHelper::make_and_send() const {
  const Fd own = open_path("/proc/self/ns", O_PATH | O_DIRECTORY);  // the sandbox may soon cover /proc
  const auto send = [&](const char* name) {
    return check(send_descriptor(its_socket_, open_at(own.get(), name, O_RDONLY).get()), "pass on a namespace");
  };
  if ((made_first() & CLONE_NEWNS) != 0) SBX_TRY(send("../mountinfo"));
  SBX_TRY(check(call(SYS_unshare, made_first()), "create namespaces"));
  SBX_TRY(map_ids(expected_));
  for (const Kind& kind : kEarlyKinds) {
    if ((made_first() & kind.flag) != 0) SBX_TRY(send(kind.name));
  }
  SBX_TRY(make_network());
  return send("net");
}

// A new pid namespace belongs to its maker's user namespace, which this process must not enter. A go-between does.
// The child's stack grows on beneath the go-between's, where none of the caller's variables may lie.
[[gnu::noinline]] pid_t NamespaceHelper::fork_inside(const std::function<void()>& body) const {
  pid_t pid = -1;  // the kernel writes it, so that it is known even if the go-between is killed
  const long go_between = clone_until_exec(CLONE_VM, nullptr, [&] {
    if ((made_first() & CLONE_NEWNS) != 0 && !is_unchanged(receive_descriptor(socket_.get()))) return;
    for (const Kind& kind : kEarlyKinds) {
      if ((made_first() & kind.flag) != 0 && !enter_next(socket_.get(), kind.flag)) return;
    }
    const int rest = expected_.flags & ~(made_first() | CLONE_NEWNET);
    if (call(SYS_clone, rest | CLONE_PARENT | CLONE_PARENT_SETTID | SIGCHLD, 0, &pid, 0, 0) == 0) body();
  });
  if (go_between > 0) call(SYS_wait4, go_between, nullptr, 0, nullptr);
  return pid;
}

Status NamespaceHelper::enter_network() const {
  return enter_next(socket_.get(), CLONE_NEWNET) ? Status{} : make_network();
}

}  // namespace sbx::child
