#include "net/sockets.hpp"

#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>

namespace sbx::net {
namespace {

void switch_on(int socket, int level, int option) {
  constexpr int kOn = 1;
  setsockopt(socket, level, option, &kOn, sizeof kOn);
}

void abort_on_close(int socket, bool on) {
  const linger mode{on ? 1 : 0, 0};
  setsockopt(socket, SOL_SOCKET, SO_LINGER, &mode, sizeof mode);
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
  abort_on_close(socket.get(), true);
  socket = {};
}

void tune_for_relaying(int socket) {
  constexpr int kIdleSeconds = 60;
  abort_on_close(socket, true);
  switch_on(socket, IPPROTO_TCP, TCP_NODELAY);
  switch_on(socket, SOL_SOCKET, SO_KEEPALIVE);
  setsockopt(socket, IPPROTO_TCP, TCP_KEEPIDLE, &kIdleSeconds, sizeof kIdleSeconds);
}

void end_properly(int socket) {
  abort_on_close(socket, false);
  shutdown(socket, SHUT_WR);
}

bool has_unsent_bytes(int socket) {
  int unsent = 0;
  return ioctl(socket, SIOCOUTQNSD, &unsent) == 0 && unsent > 0;
}

bool has_failed(int socket) {
  pollfd state{socket, 0, 0};
  return poll(&state, 1, 0) > 0 && (state.revents & POLLERR) != 0;
}

}  // namespace sbx::net
