#include "net/sockets.hpp"

#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>

namespace sbx::net {
namespace {

void switch_on(int socket, int level, int option) {
  constexpr int kOn = 1;
  setsockopt(socket, level, option, &kOn, sizeof kOn);
}

}  // namespace

Fd make_socket(int family, int type) {
  return Fd(kernel::call(SYS_socket, family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

Fd listen_at(const Endpoint& endpoint, int type) {
  Fd socket = make_socket(endpoint.address.family(), type);
  if (!socket.valid()) return socket;
  if (type == SOCK_STREAM) switch_on(socket.get(), SOL_SOCKET, SO_REUSEADDR);
  switch_on(socket.get(), IPPROTO_IP, IP_FREEBIND);  // an allowed address is local only by a route
  const std::string address = endpoint.socket_address();
  long result = kernel::call(SYS_bind, socket.get(), address.data(), address.size());
  if (result == 0 && type == SOCK_STREAM) result = kernel::call(SYS_listen, socket.get(), SOMAXCONN);
  return result == 0 ? std::move(socket) : Fd(result);
}

void reset(Fd& socket) {
  constexpr linger kAbort{1, 0};
  setsockopt(socket.get(), SOL_SOCKET, SO_LINGER, &kAbort, sizeof kAbort);
  socket = {};
}

void reset_when_delivered(Fd& socket) {
  int unsent = 0;
  if (ioctl(socket.get(), SIOCOUTQNSD, &unsent) == 0 && unsent == 0) reset(socket);
}

void send_at_once(int socket) { switch_on(socket, IPPROTO_TCP, TCP_NODELAY); }

}  // namespace sbx::net
