#include "control/address.hpp"

#include <linux/seccomp.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "base/text.hpp"
#include "child/fresh_start.hpp"
#include "child/shared_clone.hpp"
#include "host/local.hpp"
#include "run/signals.hpp"
#include "util/children.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/strings.hpp"

namespace sbx::control {
namespace {

using kernel::call;

constexpr size_t kLongestName = 64;

bool is_valid_name(std::string_view name) { return is_plain_word(name) && name.size() <= kLongestName; }

std::string own_prefix() { return text_of("sbx/{}/", geteuid()); }

long call_with_address(long number, int socket, std::string_view text) {
  sockaddr_un address{AF_UNIX};
  const size_t length = text.copy(&address.sun_path[1], sizeof address.sun_path - 1);
  return call(number, socket, &address, offsetof(sockaddr_un, sun_path) + 1 + length);
}

Fd make_control_socket() { return Fd(call(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)); }

Fd listen_at_text(std::string_view text) {
  Fd socket = make_control_socket();
  long result = socket.valid() ? call_with_address(SYS_bind, socket.get(), text) : socket.get();
  if (result == 0) result = call(SYS_listen, socket.get(), SOMAXCONN);
  return result == 0 ? std::move(socket) : Fd(result);
}

// An enclosing filter may kill whoever tries, so a child does. While it is not dumpable, it takes nobody along.
bool may_serve() {
  if (prctl(PR_GET_SECCOMP) == SECCOMP_MODE_DISABLED) return true;
  const child::SignalsBlocked blocked;
  const int dumpable = prctl(PR_GET_DUMPABLE);
  prctl(PR_SET_DUMPABLE, 0);
  bool may = false;
  const long pid = child::clone_until_exec(CLONE_VM, nullptr, [&] {
    constexpr long kCalls[] = {SYS_bind,    SYS_listen,  SYS_accept4,      SYS_getsockopt,
                               SYS_sendmsg, SYS_recvmsg, SYS_epoll_create1};
    may = make_control_socket().valid() &&
          std::ranges::none_of(kCalls, [](long number) { return call(number, -1) == -EPERM; });
  });
  if (pid > 0) reap(static_cast<pid_t>(pid));
  prctl(PR_SET_DUMPABLE, dumpable);
  return may;
}

// Only this user's processes show their descriptors.
std::optional<pid_t> own_process_behind(const std::string& text) {
  const std::vector<Address> all = listed_addresses();
  const auto listed = std::ranges::find(all, text, &Address::text);
  if (listed == all.end()) return std::nullopt;
  for (const std::string& process : list_directory("/proc").value_or(std::vector<std::string>())) {
    const auto pid = parse_number(process, INT_MAX);
    const std::string directory = text_of("/proc/{}/fd/", process);
    if (const auto owner = pid ? status_of(directory) : std::nullopt; !owner || owner->st_uid != geteuid()) continue;
    for (const std::string& fd : list_directory(directory).value_or(std::vector<std::string>())) {
      if (link_target_at(AT_FDCWD, directory + fd) == text_of("socket:[{}]", listed->inode))
        return static_cast<pid_t>(*pid);
    }
  }
  return std::nullopt;
}

// Anybody can fill the queue of a supervisor, above all of one that is stopped.
long connect_past_queue(int socket, const Address& address) {
  constexpr int kMostPauses = 500;
  const auto owner = own_process_behind(address.text);
  if (!owner) return -EAGAIN;
  const Fd pidfd(call(SYS_pidfd_open, *owner, 0));
  for (int pauses = 0; pauses < kMostPauses; ++pauses) {
    run::knock(pidfd.get());
    if (const long result = call_with_address(SYS_connect, socket, address.text); result != -EAGAIN) return result;
    is_ready(pidfd.get(), POLLIN, 10);
  }
  fail("the sandbox {} does not answer; its supervisor is process {}", address.name, *owner);
}

void refuse_if_taken(const std::string& name, std::string_view own_address) {
  for (const Address& other : listed_addresses()) {
    pid_t holder = 0;
    if (other.name == name && other.text != own_address && connect_to(other, holder).valid())
      fail("--name: a sandbox named {} runs already, as process {}; stop it, or choose another name", name, holder);
  }
}

}  // namespace

void require_valid_name(std::string_view name) {
  if (is_valid_name(name)) return;
  fail("{} is no name for a sandbox; use up to {} letters, digits, '-', '_' and '.', not starting with '.' or '-'",
       in_quotes(name), kLongestName);
}

std::string name_for_this_process(std::string_view stem) {
  stem = stem.substr(0, kLongestName - 12);
  return text_of("{}-{}", is_plain_word(stem) ? stem : "sandbox", getpid());
}

// It listens before it looks for others, so of two that start at once, at least one sees the other.
Fd listen_as(const std::string& name, bool is_users) {
  if (!may_serve()) return Fd(-EPERM);
  std::string text = usual_address(name).text;
  Fd socket = listen_at_text(text);
  if (socket.error() == EADDRINUSE) {
    if (is_users) refuse_if_taken(name, {});
    socket = listen_at_text(text += text_of("/{:x}", this_machine().random_number()));
  }
  if (is_users && socket.valid()) refuse_if_taken(name, text);
  return socket;
}

Address usual_address(const std::string& name) { return {own_prefix() + name, name}; }

std::vector<Address> listed_addresses() {
  constexpr std::string_view kListening = "00010000";
  const Fd table = open_path("/proc/net/unix", O_RDONLY);
  require(check(table.get(), "look for sandboxes in", "/proc/net/unix"));
  const std::string lines = read_up_to(table.get(), SIZE_MAX - 1, "/proc/net/unix");
  const std::string prefix = " @" + own_prefix();
  std::vector<Address> found;
  for (const std::string_view line : split(lines, "\n")) {
    const size_t start = line.find(prefix);
    const auto fields = start != std::string_view::npos ? split(line, " ") : std::vector<std::string_view>();
    if (fields.size() != 8) continue;
    std::string_view rest = line.substr(start + prefix.size());
    const std::string_view name = take_field(rest, "/");
    if (fields[3] == kListening && is_valid_name(name))
      found.push_back({std::string(fields[7].substr(1)), std::string(name), std::string(fields[6])});
  }
  std::ranges::sort(found, {}, &Address::text);
  const auto is_same = [](const Address& a, const Address& b) { return a.text == b.text; };
  found.erase(std::unique(found.begin(), found.end(), is_same), found.end());
  return found;
}

Fd connect_to(const Address& address, pid_t& listener) {
  Fd socket = make_control_socket();
  require(check(socket.get(), "make a socket to reach sandboxes with"));
  long result = call_with_address(SYS_connect, socket.get(), address.text);
  if (result == -EAGAIN) result = connect_past_queue(socket.get(), address);
  if (result < 0) return Fd(result);
  const auto peer = peer_of(socket.get());
  if (!peer || peer->uid != geteuid() || address.owner.value_or(peer->pid) != peer->pid) return Fd(-EACCES);
  listener = peer->pid;
  return socket;
}

std::optional<ucred> peer_of(int socket) {
  ucred peer{};
  socklen_t length = sizeof peer;
  return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 ? std::optional(peer) : std::nullopt;
}

}  // namespace sbx::control
