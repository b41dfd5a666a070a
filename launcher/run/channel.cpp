#include "run/channel.hpp"

#include <sys/socket.h>

#include <cstring>

#include "base/text.hpp"
#include "util/files.hpp"
#include "util/passing.hpp"

namespace sbx::run {
namespace {

constexpr uint16_t kChannelVersion = 1;
constexpr uint32_t kLongestPayload = 256 << 20;
constexpr uint32_t kMostDescriptors = 8;

struct Header {
  uint16_t version;
  uint16_t kind;
  uint32_t descriptors;
  int32_t value;
  uint32_t length;
};
static_assert(sizeof(Header) == 16);

Header header_of(Message::Kind kind, int value, size_t length, size_t descriptors = 0) {
  return {kChannelVersion, static_cast<uint16_t>(kind), static_cast<uint32_t>(descriptors), value,
          static_cast<uint32_t>(length)};
}

// The payload of `failed` and `error` is an enumerator's byte, and then text.
template <typename Enum>
Enum tag_of(const std::string& payload, Enum last) {
  return std::min(static_cast<Enum>(payload.c_str()[0]), last);
}

std::string text_after_tag(const std::string& payload) { return payload.empty() ? payload : payload.substr(1); }

}  // namespace

Message Message::of(const Error& error) {
  return {Kind::error, error.exit_status(), static_cast<char>(error.cause()) + std::string(error.what())};
}

Message Message::of(const Outcome& outcome, bool leaves_daemons) {
  static_assert(std::is_trivially_copyable_v<Outcome>);
  return {Kind::ended, leaves_daemons ? 1 : 0, {reinterpret_cast<const char*>(&outcome), sizeof outcome}};
}

Outcome Message::as_outcome() const {
  Outcome outcome;
  if (payload.copy(reinterpret_cast<char*>(&outcome), sizeof outcome) != sizeof outcome)
    fail("an outcome is cut short");
  return outcome;
}

Error Message::as_error() const { return Error(text_after_tag(payload), tag_of(payload, Error::Cause::system), value); }

StartFailure Message::as_start_failure() const {
  return {tag_of(payload, child::Failure::Step::exec), value, text_after_tag(payload)};
}

FailureFrame::FailureFrame(const child::Failure& failure) {
  const auto& [action, subject, error] = failure.status;
  TextWriter payload(std::span<char>{buffer_}.subspan(sizeof(Header)));
  payload.put(static_cast<char>(failure.step)).put(action);
  if (subject != nullptr) payload.put(' ').put(subject);
  const Header header = header_of(Message::Kind::failed, error, payload.text().size());
  std::memcpy(&buffer_[0], &header, sizeof header);
  length_ = sizeof header + header.length;
}

std::pair<Channel, Channel> Channel::make_pair() {
  auto [one, other] = make_socket_pair(SOCK_STREAM);
  return {Channel(std::move(one)), Channel(std::move(other))};
}

void Channel::send(const Message& message, std::span<const int> descriptors) const {
  if (message.payload.size() > kLongestPayload) fail("a message of {} bytes is too long", message.payload.size());
  const Header header = header_of(message.kind, message.value, message.payload.size(), descriptors.size());
  send_bytes(std::string(reinterpret_cast<const char*>(&header), sizeof header) + message.payload);
  for (const int passed : descriptors) {
    // The other end waits for each, so an error goes in the place of one that cannot be sent.
    const long sent = send_descriptor(fd(), passed);
    if (sent < 0 && send_descriptor(fd(), static_cast<int>(sent)) < 0) shutdown(fd(), SHUT_RDWR);
  }
}

void Channel::send_bytes(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno == EINTR) continue;
    if (sent < 0) {
      shutdown(fd(), SHUT_RDWR);
      return;
    }
    bytes.remove_prefix(static_cast<size_t>(sent));
  }
}

bool Channel::receive_bytes(std::span<char> bytes) const {
  while (!bytes.empty()) {
    const ssize_t length = recv(fd(), bytes.data(), bytes.size(), 0);
    // A reset says that the other side left something unread; what it wrote is still to come.
    if (length < 0 && (errno == EINTR || errno == ECONNRESET)) continue;
    if (length <= 0) return false;
    bytes = bytes.subspan(static_cast<size_t>(length));
  }
  return true;
}

std::optional<Message> Channel::receive() const {
  Header header{};
  if (!receive_bytes({reinterpret_cast<char*>(&header), sizeof header}) || header.version != kChannelVersion ||
      header.kind > static_cast<uint16_t>(Message::Kind::pong) || header.length > kLongestPayload ||
      header.descriptors > kMostDescriptors) {
    return std::nullopt;
  }
  Message message{static_cast<Message::Kind>(header.kind), header.value, std::string(header.length, '\0')};
  if (!receive_bytes(message.payload)) return std::nullopt;
  while (message.descriptors.size() < header.descriptors) {
    // What is left unread would be taken for the next frame.
    if (message.descriptors.emplace_back(receive_descriptor(fd())).error() == EPIPE) return std::nullopt;
  }
  return message;
}

}  // namespace sbx::run
