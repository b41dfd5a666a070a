// What the processes of a run say to each other: the supervisor to its init, and to the library's caller.
//
// A frame is a header of 16 bytes, a payload and descriptors. It holds no pointer, so its ends need not be forks of
// each other.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernel/fd.hpp"
#include "run/failure.hpp"
#include "run/outcome.hpp"

namespace sbx::run {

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
    start,    // payload: the order for a library's supervisor; or an init may start the program
    deliver,  // value: the index of the service that gets the payload and the descriptors
    signal,   // value: the signal
    stop,     // the whole sandbox, as a timeout does
    kill,     // the whole sandbox, at once
    pong,
  };

  Kind kind = Kind::pong;
  int value = 0;
  std::string payload;
  std::vector<Fd> descriptors;  // of one that was received

  static Message of(const Error& error);
  static Message of(const Outcome& outcome, bool leaves_daemons = false);
  Error as_error() const;
  Outcome as_outcome() const;
  StartFailure as_start_failure() const;
};

// The frame of a `failed` message. It allocates nothing, so it can be made under a filter. A long path is cut short.
class FailureFrame {
 public:
  explicit FailureFrame(const child::Failure& failure);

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
  void send(const Message& message, std::span<const int> descriptors = {}) const;
  void send(const FailureFrame& frame) const { send_bytes(frame.bytes()); }

  // Blocks. Nothing once the other end is gone, or has sent what is no frame of this version.
  std::optional<Message> receive() const;

 private:
  void send_bytes(std::string_view bytes) const;
  bool receive_bytes(std::span<char> bytes) const;

  Fd socket_;
};

}  // namespace sbx::run
