#include "util/packet.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <cstring>

#include "util/passing.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

constexpr size_t kMostPassed = 4;

struct Ancillary {
  alignas(cmsghdr) char bytes[CMSG_SPACE(kMostPassed * sizeof(int)) + CMSG_SPACE(sizeof(ucred))] = {};
};

void take_ancillary(const cmsghdr& header, Packet& packet) {
  if (header.cmsg_level != SOL_SOCKET) return;
  if (header.cmsg_type == SCM_CREDENTIALS) std::memcpy(&packet.sender, CMSG_DATA(&header), sizeof packet.sender);
  for (size_t at = 0; header.cmsg_type == SCM_RIGHTS && CMSG_LEN(at) < header.cmsg_len; at += sizeof(int)) {
    int fd = -1;
    std::memcpy(&fd, CMSG_DATA(&header) + at, sizeof fd);
    packet.descriptors.emplace_back(fd);
  }
}

}  // namespace

std::string bytes_of_words(const Words& words) {
  std::string bytes;
  for (const std::string& word : words) bytes.append(word).append(kNul);
  return bytes;
}

Words words_in(std::string_view bytes) {
  if (!bytes.ends_with('\0')) return {};
  const auto fields = split(bytes.substr(0, bytes.size() - 1), kNul, true);
  return {fields.begin(), fields.end()};
}

long send_packet(int socket, const Words& words, std::span<const int> descriptors) {
  std::string bytes = bytes_of_words(words);
  if (bytes.size() > kLongestPacket || descriptors.size() > kMostPassed) return -EMSGSIZE;
  iovec data{bytes.data(), bytes.size()};
  msghdr message{.msg_iov = &data, .msg_iovlen = 1};
  Ancillary ancillary;
  if (!descriptors.empty()) {
    message.msg_control = ancillary.bytes;
    message.msg_controllen = CMSG_SPACE(descriptors.size_bytes());
    cmsghdr* const header = CMSG_FIRSTHDR(&message);
    header->cmsg_len = CMSG_LEN(descriptors.size_bytes());
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(header), descriptors.data(), descriptors.size_bytes());
  }
  return exchange_message(SYS_sendmsg, socket, message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

std::optional<Packet> receive_packet(int socket) {
  char buffer[kLongestPacket];
  iovec data{buffer, kLongestPacket};
  Ancillary ancillary;
  msghdr message{.msg_iov = &data, .msg_iovlen = 1, .msg_control = ancillary.bytes, .msg_controllen = sizeof ancillary};
  long length = exchange_message(SYS_recvmsg, socket, message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  // A reset says that the other side left something unread; what it wrote is still to come.
  if (length == -ECONNRESET) length = exchange_message(SYS_recvmsg, socket, message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (length == -EAGAIN) return std::nullopt;
  Packet packet;
  if (length < 0) return packet;
  for (cmsghdr* header = CMSG_FIRSTHDR(&message); header != nullptr; header = CMSG_NXTHDR(&message, header))
    take_ancillary(*header, packet);
  if ((message.msg_flags & (MSG_TRUNC | MSG_CTRUNC)) == 0)
    packet.words = words_in({buffer, static_cast<size_t>(length)});
  return packet;
}

std::optional<Packet> await_packet(int socket, int milliseconds) {
  pollfd watched{socket, POLLIN, 0};
  while (poll(&watched, 1, milliseconds) < 0 && errno == EINTR) continue;
  return receive_packet(socket);
}

}  // namespace sbx
