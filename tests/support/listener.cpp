#include "support/listener.hpp"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "observe/socket_access.hpp"
#include "support/process.hpp"
#include "util/error.hpp"

namespace sbx::testing {

TcpListener::TcpListener() : fd(require(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a socket")) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t length = sizeof address;
  require(bind(fd.get(), reinterpret_cast<sockaddr*>(&address), length), "bind");
  require(listen(fd.get(), SOMAXCONN), "listen");
  require(getsockname(fd.get(), reinterpret_cast<sockaddr*>(&address), &length), "find the port");
  port = ntohs(address.sin_port);
}

void await_listener(uint16_t port) {
  if (!eventually([&] { return observe::has_listener("/proc/net", port); })) fail("nothing listens on port {}", port);
}

Fd listen_at(const std::string& name, int type) {
  Fd fd(require(socket(AF_UNIX, type | SOCK_CLOEXEC, 0), "make a socket"));
  sockaddr_un address{.sun_family = AF_UNIX};
  const size_t length = offsetof(sockaddr_un, sun_path) + name.copy(address.sun_path, sizeof address.sun_path - 1);
  const bool abstract = name.starts_with('@');
  if (abstract) address.sun_path[0] = '\0';
  require(bind(fd.get(), reinterpret_cast<sockaddr*>(&address), static_cast<socklen_t>(length)), "bind", name.c_str());
  if (!abstract) require(chmod(name.c_str(), 0777), "open up", name.c_str());
  if (type == SOCK_STREAM) require(listen(fd.get(), SOMAXCONN), "listen");
  return fd;
}

}  // namespace sbx::testing
