#include "api/capture.hpp"

#include <sys/epoll.h>
#include <unistd.h>

#include "util/error.hpp"
#include "util/files.hpp"

namespace sbx::api {

Capture::Capture(uint64_t most, pid_t caller)
    : room_(most),
      events_(require(epoll_create1(EPOLL_CLOEXEC), "watch the output")),
      caller_(kernel::call(SYS_pidfd_open, caller, 0)) {
  // After unshare(CLONE_NEWPID), a caller is outside the namespace of its children.
  if (caller != 0) require(check(caller_.get(), "watch the caller"));
  if (caller != 0) watch(caller_.get(), nullptr);
}

void Capture::watch(int fd, Stream* stream) const {
  epoll_event event{EPOLLIN, {stream}};
  require(epoll_ctl(events_.get(), EPOLL_CTL_ADD, fd, &event), "watch the output");
}

void Capture::forget(int fd) const { epoll_ctl(events_.get(), EPOLL_CTL_DEL, fd, nullptr); }

void Capture::add(int stream, Fd spool) {
  auto [reading, writing] = make_pipe();
  require(fcntl(reading.get(), F_SETFL, O_NONBLOCK), "watch the output");
  // A program of another user may open it again, as /dev/stdout.
  require(fchmod(writing.get(), 0622), "share a pipe");
  require(dup2(writing.get(), stream), "pass on a pipe");
  Stream& added = streams_.emplace_back(std::move(reading), std::move(spool));
  watch(added.pipe.get(), &added);
}

// Whether there may be more.
bool Capture::take_from(Stream& stream) {
  char buffer[64 << 10];
  const ssize_t length = is_full_ ? 0 : read(stream.pipe.get(), buffer, sizeof buffer);
  if (length == 0) forget(stream.pipe.get());
  if (length <= 0) return false;
  const size_t kept = std::min(static_cast<uint64_t>(length), room_);
  room_ -= kept;
  const Status stored = check(stream.spool.append(stream.file.get(), {buffer, kept}), "keep more output");
  if (!stored.ok()) warn_(message_of(stored));
  is_full_ = !stored.ok() || kept < static_cast<size_t>(length);
  return true;
}

void Capture::serve() {
  epoll_event event{};
  if (epoll_wait(events_.get(), &event, 1, 0) != 1) return;
  if (event.data.ptr != nullptr) {
    take_from(*static_cast<Stream*>(event.data.ptr));
  } else {
    is_abandoned_ = true;
    forget(caller_.get());
  }
}

void Capture::finish(run::Outcome& outcome) {
  for (Stream& stream : streams_) {
    while (take_from(stream)) continue;
  }
  if (is_full_ && outcome.end <= run::Outcome::End::signal) outcome.end = run::Outcome::End::output;
}

}  // namespace sbx::api
