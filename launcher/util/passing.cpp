#include "util/passing.hpp"

#include <sys/socket.h>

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

long send_descriptor(int socket, int fd, uint64_t cookie) {
  Envelope envelope{fd};
  const cmsghdr header{CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS};
  std::memcpy(envelope.control, &header, sizeof header);
  std::memcpy(envelope.control + CMSG_LEN(0), &fd, sizeof fd);
  if (fd < 0) envelope.message.msg_controllen = 0;
  return kernel::call(SYS_sendmsg, socket, &envelope.message, MSG_NOSIGNAL, 0, 0, cookie);
}

Fd receive_descriptor(int socket) {
  Envelope envelope;
  const long length = kernel::call(SYS_recvmsg, socket, &envelope.message, MSG_CMSG_CLOEXEC);
  if (length <= 0) return Fd(-EPIPE);
  if (envelope.value < 0) return Fd(envelope.value);
  if (envelope.message.msg_controllen < CMSG_LEN(sizeof(int))) return Fd(-EMFILE);
  std::memcpy(&envelope.value, envelope.control + CMSG_LEN(0), sizeof envelope.value);
  return Fd(envelope.value);
}

}  // namespace sbx
