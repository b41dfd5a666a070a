#include "util/passing.hpp"

#include <cstring>

namespace sbx {
namespace {

struct Envelope {
  int value = 0;
  iovec data{&value, sizeof value};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
  msghdr message{.msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
};

}  // namespace

long exchange_message(long call, int socket, msghdr& message, int flags, uint64_t cookie) {
  constexpr int kMostTries = 100;
  long result = -EINTR;
  for (int tries = 0; tries < kMostTries && (result == -EINTR || result == -ENOMEM || result == -ENOBUFS); ++tries)
    result = kernel::call(call, socket, &message, flags, 0, 0, cookie);
  return result;
}

long send_descriptor(int socket, int fd, uint64_t cookie) {
  Envelope envelope{fd};
  const cmsghdr header{.cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  std::memcpy(envelope.control, &header, sizeof header);
  std::memcpy(envelope.control + CMSG_LEN(0), &fd, sizeof fd);
  if (fd < 0) envelope.message.msg_controllen = 0;
  return exchange_message(SYS_sendmsg, socket, envelope.message, MSG_NOSIGNAL, cookie);
}

Fd receive_descriptor(int socket) {
  Envelope envelope;
  const long length = exchange_message(SYS_recvmsg, socket, envelope.message, MSG_CMSG_CLOEXEC);
  if (length <= 0) return Fd(-EPIPE);
  if (envelope.value < 0) return Fd(envelope.value);
  if (envelope.message.msg_controllen < CMSG_LEN(sizeof(int))) return Fd(-EMFILE);
  std::memcpy(&envelope.value, envelope.control + CMSG_LEN(0), sizeof envelope.value);
  return Fd(envelope.value);
}

}  // namespace sbx
