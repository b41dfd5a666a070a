// What a command and a supervisor say to each other, in packets. They may be of different releases, so kinds are
// words, either side passes over words that it does not expect at the end of a packet, and the version changes only if
// that will not do.
//
//   supervisor   sbx-control VERSION RELEASE DESCRIPTOR NONCE
//   command      NONCE VERB ARGUMENT...     with the proof, and for exec the socket that the order comes through
//   supervisor   note, warning or data, any number of times; then done or error
#pragma once

#include "policy/network.hpp"
#include "util/packet.hpp"

namespace sbx::control {

inline constexpr const char* kGreeting = "sbx-control";
inline constexpr uint64_t kProtocolVersion = 1;

namespace reply {
inline constexpr const char* kNote = "note";
inline constexpr const char* kWarning = "warning";
inline constexpr const char* kData = "data";
inline constexpr const char* kDone = "done";
inline constexpr const char* kError = "error";
// From the init, which has taken the connection of an exec over.
inline constexpr const char* kStopped = "stopped";
inline constexpr const char* kContinued = "continued";
inline constexpr const char* kEnded = "ended";  // with the wait status
}  // namespace reply

// To the init: signal NUMBER group|process.
inline constexpr const char* kSignalWord = "signal";

struct Grant {
  enum class Kind : uint8_t { host, port, reading, writing };

  Kind kind = Kind::host;
  std::string subject;  // an entry, [HOST_PORT:]PORT, or a path without links
  std::string named;    // the path as it was given

  bool is_path() const { return kind >= Kind::reading; }
  std::string_view flag() const;
  std::string as_flags() const;  // ready for a shell
};

// In the order of Grant::Kind.
inline constexpr std::string_view kGrantFlags[] = {"--allow-host", "--publish", "--ro", "--rw"};

struct Request {
  enum class Verb : uint8_t { describe, exec, stop, allow, revoke, decline, log, questions };

  Verb verb = Verb::describe;
  Grant grant;             // for allow, revoke and decline
  bool is_marked = false;  // exec: on a terminal; log: to be followed

  Words words() const;
  // Without the nonce. Throws unless it is a request that this release knows; the subject is made canonical.
  static Request parse(std::span<const std::string> words);
};

// What `exec` is to run. It goes straight to the new process in pieces, the last with the three standard streams.
// Before those comes an empty piece for each descriptor that the command names, with that descriptor if it is a pipe.
struct ExecOrder {
  std::string terminals;  // the digits of the streams that are one
  std::string term;       // the caller's TERM
  std::string directory;
  std::string directory_id;  // see identity_of
  std::vector<std::string> command;

  // Tells whether a path leads to the same directory inside as outside. Empty if it cannot be listed.
  static std::string identity_of(const char* directory);

  std::string bytes() const;
  static ExecOrder parse(std::string_view bytes);
};

struct Description {
  std::string name;
  pid_t pid = 0;
  std::string directory;
  time_t started = 0;
  std::string box;
  size_t questions = 0;
  std::vector<std::string> projects;
  std::vector<std::string> command;

  Words words() const;
  static Description parse(std::span<const std::string> words);

  bool is_of(std::string_view place) const;
};

}  // namespace sbx::control
