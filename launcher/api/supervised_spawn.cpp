#include "api/supervised_spawn.hpp"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "child/descriptors.hpp"
#include "supervise/session.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/strings.hpp"

namespace sbx::api {
namespace {

struct Report {
  enum class Kind : uint8_t { warning, started, failed };

  Kind kind;
  Error::Cause cause;
  int exit_status;
  char text[2048];
};

void send_report(int socket, Report::Kind kind, const Error& error) {
  Report report{kind, error.cause(), error.exit_status(), {}};
  std::string_view(error.what()).copy(report.text, sizeof report.text - 1);
  send(socket, &report, sizeof report, MSG_NOSIGNAL);
}

// The sandbox could read them as the command line of its pid 1.
std::span<char> callers_arguments() {
  constexpr size_t kStartField = 45;  // counted from the one after the name
  const std::string text = read_small_file("/proc/self/stat").value_or("");
  const auto fields = split(std::string_view(text).substr(text.rfind(')') + 1), " ");
  if (fields.size() <= kStartField + 1) return {};
  const uint64_t start = parse_number(fields[kStartField], UINT64_MAX).value_or(0);
  const uint64_t end = parse_number(fields[kStartField + 1], UINT64_MAX).value_or(0);
  return {reinterpret_cast<char*>(start), start != 0 && end > start ? end - start : 0};
}

// Returns the socket's new number.
int keep_only(const Policy& policy, Request& request, int socket) {
  const int moved = policy.keep_fds.empty() ? 3 : *policy.keep_fds.rbegin() + 1;
  request.descriptors.push_back({socket, moved});
  require(child::redirect(request.descriptors));
  std::vector<int> kept(policy.keep_fds.begin(), policy.keep_fds.end());
  kept.push_back(moved);
  require(child::close_all_but(kept));
  return require(fcntl(moved, F_SETFD, FD_CLOEXEC), "keep a socket from the program"), moved;
}

[[noreturn]] void become_supervisor(const Policy& policy, Request& request, int socket, pid_t caller) {
  try {
    child::reset_signals();
    socket = keep_only(policy, request, socket);
    for (const char* name : {"LISTEN_PID", "WATCHDOG_PID"}) {
      if (request.environment.get(name) == std::to_string(caller))
        request.environment.set(name, std::to_string(getpid()));
    }
    const auto warn = [&](std::string_view text) {
      send_report(socket, Report::Kind::warning, Error(std::string(text)));
    };
    const auto on_start = [&] { send_report(socket, Report::Kind::started, Error("")); };
    supervise::run_session(policy, {{request.command, request.environment}, warn, callers_arguments(), on_start});
  } catch (const Error& error) {
    send_report(socket, Report::Kind::failed, error);
  } catch (const std::exception& error) {
    send_report(socket, Report::Kind::failed, Error(error.what(), Error::Cause::system));
  }
  _exit(kExitRefused);
}

}  // namespace

Spawned spawn_supervised(const Policy& policy, Request& request, const Warn& warn) {
  auto [ours, theirs] = make_socket_pair(SOCK_SEQPACKET);
  const pid_t caller = getpid();
  Spawned spawned;
  {
    const child::SignalsBlocked blocked;
    // libc's fork, because the supervisor allocates, and another thread may hold the allocator's lock.
    spawned.pid = require(fork(), "start a supervisor");
    if (spawned.pid == 0) become_supervisor(policy, request, theirs.get(), caller);
  }
  theirs = {};
  spawned.pidfd = Fd(kernel::call(SYS_pidfd_open, spawned.pid, 0));
  const auto abandon = [&](const Error& error) {
    kill(spawned.pid, SIGKILL);
    while (waitpid(spawned.pid, nullptr, 0) < 0 && errno == EINTR) continue;
    throw error;
  };
  if (!spawned.pidfd.valid())
    abandon(Error(message_of(check(spawned.pidfd.get(), "open a pidfd")), Error::Cause::system));
  for (Report report{};;) {
    const ssize_t length = recv(ours.get(), &report, sizeof report, 0);
    if (length < 0 && errno == EINTR) continue;
    // It ends without a word if best effort left it nothing to supervise, and it became the program.
    if (length != sizeof report || report.kind == Report::Kind::started) return spawned;
    if (report.kind == Report::Kind::failed) abandon(Error(report.text, report.cause, report.exit_status));
    warn(report.text);
  }
}

}  // namespace sbx::api
