#include "run/detached_supervisor.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "child/descriptors.hpp"
#include "child/fresh_start.hpp"
#include "util/files.hpp"
#include "util/strings.hpp"

namespace sbx::run {
namespace {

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

// Gives the program's descriptors their numbers, and closes all others but the channel.
void take_over_descriptors(std::vector<Redirection>& descriptors, Channel& channel) {
  std::vector<int> kept{STDERR_FILENO};
  for (const auto& [from, to] : descriptors) kept.push_back(to);
  std::sort(kept.begin(), kept.end());
  const int moved = kept.emplace_back(kept.back() + 1);
  // Out of the way first, so that the channel can still tell of a failure halfway.
  channel = Channel(Fd(require(fcntl(channel.fd(), F_DUPFD_CLOEXEC, moved), "keep a channel to the caller")));
  kept.back() = channel.fd();
  require(child::redirect(descriptors));
  require(child::close_all_but(kept));
  for (auto& [from, to] : descriptors) from = to;
}

[[noreturn]] void become_supervisor(Target& target, const Supervise& supervise, Channel channel, pid_t caller) {
  try {
    child::reset_signals();
    take_over_descriptors(target.descriptors ? *target.descriptors : target.descriptors.emplace(), channel);
    for (const char* name : {"LISTEN_PID", "WATCHDOG_PID"}) {
      if (target.environment.get(name) == std::to_string(caller))
        target.environment.set(name, std::to_string(getpid()));
    }
    supervise(channel, callers_arguments());
  } catch (const Error& error) {
    channel.send(Message::of(error));
  } catch (const std::exception& error) {
    channel.send(Message::of(Error(error.what(), Error::Cause::system)));
  }
  _exit(kExitRefused);
}

void wait_until_started(const Channel& channel, const Warn& warn) {
  // Without a word, the channel ends at exec: there was nothing to supervise after all.
  while (const auto message = channel.receive()) {
    if (message->kind == Message::Kind::started) return;
    if (message->kind == Message::Kind::failed) throw error_for(message->as_start_failure());
    if (message->kind == Message::Kind::error) throw message->as_error();
    warn(message->payload);
  }
}

}  // namespace

Child start_detached_supervisor(Target& target, const Supervise& supervise, const Warn& warn) {
  auto [ours, theirs] = Channel::make_pair();
  const pid_t caller = getpid();
  Child started;
  {
    const child::SignalsBlocked blocked;
    // libc's fork, because the supervisor allocates, and another thread may hold the allocator's lock.
    started.pid = require(fork(), "start a supervisor");
    if (started.pid == 0) become_supervisor(target, supervise, std::move(theirs), caller);
  }
  theirs = {};
  try {
    started.pidfd = Fd(kernel::call(SYS_pidfd_open, started.pid, 0));
    require(check(started.pidfd.get(), "open a pidfd"));
    wait_until_started(ours, warn);
  } catch (...) {
    kill(started.pid, SIGKILL);
    while (waitpid(started.pid, nullptr, 0) < 0 && errno == EINTR) continue;
    throw;
  }
  return started;
}

}  // namespace sbx::run
