// What the processes of a run say to each other: the supervisor to its init, and to the library's caller.
//
// A frame is a header of 16 bytes and a payload. It holds no pointer, so its ends need not be forks of each other.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "kernel/fd.hpp"
#include "run/failure.hpp"
#include "run/outcome.hpp"

namespace sbx::run {

// The programs of a sandbox are numbered as they are started. The sandbox ends when the first one does.
using ProgramId = uint32_t;
inline constexpr ProgramId kFirstProgram = 0;

struct Message {
  enum class Kind : uint8_t {
    // Upwards.
    started,
    failed,   // see as_start_failure
    error,    // see as_error
    warning,  // payload: its text
    stopped,  // value: the signal
    continued,
    ended,  // see as_outcome; value: whether daemons are left
    ping,   // the init got signals; has the supervisor reported all of its own?
    // Downwards.
    start,   // payload: a process plan. Its standard streams and its kept descriptors follow the frame
    signal,  // value: the signal
    kill,    // the whole sandbox
    pong,
  };

  Kind kind = Kind::pong;
  ProgramId program = kFirstProgram;
  int value = 0;
  std::string payload;

  static Message of(const Error& error, ProgramId program = kFirstProgram);
  static Message of(const Outcome& outcome, ProgramId program, bool leaves_daemons = false);
  Error as_error() const;
  Outcome as_outcome() const;
  StartFailure as_start_failure() const;
};

// The frame of a `failed` message. It allocates nothing, so it can be made under a filter. A long path is cut short.
class FailureFrame {
 public:
  explicit FailureFrame(const child::Failure& failure, ProgramId program = kFirstProgram);

  std::string_view bytes() const { return {buffer_, length_}; }

 private:
  char buffer_[4608];
  size_t length_ = 0;
};

class Channel {
 public:
  static std::pair<Channel, Channel> make_pair();

  Channel() = default;
  explicit Channel(Fd socket) : socket_(std::move(socket)) {}

  int fd() const { return socket_.get(); }
  int release() { return socket_.release(); }

  // A channel that has lost a frame is shut, which both ends see as the other's end.
  void send(const Message& message) const;
  void send(const FailureFrame& frame) const { send_bytes(frame.bytes()); }

  // Blocks. Nothing once the other end is gone, or has sent what is no frame of this version.
  std::optional<Message> receive() const;

 private:
  void send_bytes(std::string_view bytes) const;
  bool receive_bytes(std::span<char> bytes) const;

  Fd socket_;
};

}  // namespace sbx::run
