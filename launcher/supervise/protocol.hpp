// What the supervisor and the keeper say to each other.
//
//   supervisor (the launcher's pid) -> keeper (in the namespaces; pid 1 if there is a pid namespace) -> program
//
// All three share a process group, so a signal to the group reaches the program by itself. The keeper gets it too, and
// so can tell it from one that was sent to the supervisor alone and has to be passed on.
#pragma once

#include <sys/socket.h>

#include <cerrno>
#include <cstdint>
#include <optional>

#include "child/launch.hpp"

namespace sbx::supervise {

struct Message {
  enum class Kind : uint8_t {
    // From the keeper.
    started,
    failed,
    stopped,  // value: the signal
    continued,
    ended,  // value: the wait status
    ended_leaving_daemons,
    timed_out,
    ping,  // the keeper got signals; has the supervisor reported all of its own?
    // From the supervisor.
    signal,  // value: the signal
    pong,
  };

  Kind kind;
  int value = 0;
  child::Failure failure;  // its pointers hold in both, as one is a fork of the other
};

// A failure means that the other side is gone, which the next receive shows.
inline void send_message(int socket, const Message& message) { send(socket, &message, sizeof message, MSG_NOSIGNAL); }

// Blocks. Nothing once the other side is gone.
inline std::optional<Message> receive_message(int socket) {
  Message message{};
  ssize_t length = 0;
  // A reset says that the other side left something unread; what it wrote is still to come.
  do length = recv(socket, &message, sizeof message, 0);
  while (length < 0 && (errno == EINTR || errno == ECONNRESET));
  return length == sizeof message ? std::optional(message) : std::nullopt;
}

}  // namespace sbx::supervise
