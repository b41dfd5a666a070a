#include "child/namespace_helper.hpp"

#include <poll.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "child/fresh_start.hpp"
#include "child/namespaces.hpp"
#include "child/shared_clone.hpp"
#include "util/passing.hpp"

namespace sbx::child {
namespace {

using kernel::call;

// Of the host's mount table, which the helper opened just before it copied the mounts.
bool is_unchanged(const Fd& mount_table) {
  pollfd changed{mount_table.get(), POLLPRI, 0};
  const timespec at_once{};
  return mount_table.valid() && call(SYS_ppoll, &changed, 1, &at_once, nullptr, 0) == 0;
}

}  // namespace

// If it cannot be started, fork_inside() fails, and the caller does without.
NamespaceHelper::NamespaceHelper(Namespaces expected) : expected_(std::move(expected)) {
  int ends[2];
  if (call(SYS_socketpair, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, &ends[0]) != 0) return;
  Fd own_end(socket_ = ends[0]);
  const Fd its_end(its_socket_ = ends[1]);
  const SignalsBlocked blocked;
  int pidfd = -1;
  if ((pid_ = clone(serve, std::end(stack_), CLONE_VM | CLONE_PIDFD, this, &pidfd)) < 0) return;
  own_end.release();
  pidfd_ = Fd(pidfd);
  static_cast<void>(move_to_other_cpu(pid_));  // it starts no program
}

NamespaceHelper::~NamespaceHelper() {
  if (pid_ < 0) return;
  call(SYS_shutdown, socket_, SHUT_RDWR);
  await_end();
}

// A shutdown lets the helper go. If the go-between is killed before its own, this closes the socket's last copy.
void NamespaceHelper::await_end() {
  call(SYS_close, socket_);
  await_sharer(std::exchange(pid_, -1));
}

// Entering a mount namespace would undo a chroot. Whoever can make a user namespace is in none.
int NamespaceHelper::made_first() const {
  return (expected_.flags & CLONE_NEWUSER) != 0 ? expected_.flags & ~(CLONE_NEWNET | CLONE_NEWPID) : 0;
}

int NamespaceHelper::serve(void* self) {
  const auto& helper = *static_cast<NamespaceHelper*>(self);
  call(SYS_close, helper.socket_);
  if (!helper.make_and_send().ok()) return kExitRefused;
  char nothing = 0;
  call(SYS_read, helper.its_socket_, &nothing, 1);  // its namespaces can be joined only while it lives
  if (const CpuPin* const pin = helper.pin_) pin->move_here();
  return 0;
}

Status NamespaceHelper::make_and_send() const {
  const Fd own = open_path("/proc/self", O_PATH | O_DIRECTORY);  // the sandbox may soon cover /proc
  const auto send = [&](const Fd& passed) {
    return check(send_descriptor(its_socket_, passed.get()), "pass on a namespace");
  };
  if (made_first() != 0) {
    const Fd mount_table = open_at(own.get(), "mountinfo", O_RDONLY);
    SBX_TRY(check(call(SYS_unshare, made_first()), "create namespaces"));
    SBX_TRY(map_ids(expected_));
    SBX_TRY(send(mount_table));
  }
  SBX_TRY(make_network());
  return send(open_at(own.get(), "ns/net", O_RDONLY));
}

bool NamespaceHelper::join() const {
  const bool has_joined = made_first() == 0 || (is_unchanged(receive_descriptor(socket_)) &&
                                                call(SYS_setns, pidfd_.get(), made_first()) == 0);
  return call(SYS_shutdown, socket_, SHUT_WR) == 0 && has_joined;
}

// A new pid namespace belongs to its maker's user namespace, which this process must not enter. A go-between does.
pid_t NamespaceHelper::fork_inside(const CpuPin& pin, const std::function<void()>& body) {
  if (pid_ < 0) return -1;
  pin_ = &pin;
  pid_t pid = -1;  // the kernel writes it, so that it is known even if the go-between is killed
  const int flags = (expected_.flags & ~(made_first() | CLONE_NEWNET)) | CLONE_PARENT | CLONE_PARENT_SETTID | SIGCHLD;
  auto go_between = [&] {
    if (join() && call(SYS_clone, flags, 0, &pid, 0, 0) == 0) body();
  };
  // This process sleeps until the helper has ended, or it would take a processor from the helper or from the init.
  run_beside(go_between, [&] { await_end(); });
  return pid;
}

Status NamespaceHelper::enter_network() const {
  const Fd socket(socket_);
  return call(SYS_setns, receive_descriptor(socket.get()).get(), CLONE_NEWNET) == 0 ? Status{} : make_network();
}

}  // namespace sbx::child
