#include "support/web_server.hpp"

#include <sys/socket.h>

namespace sbx::testing {
namespace {

void answer(int client) {
  std::string request;
  for (char byte = 0; !request.ends_with("\r\n\r\n"); request += byte) {
    if (recv(client, &byte, 1, 0) != 1) return;
  }
  constexpr std::string_view kReply = "HTTP/1.1 200 OK\r\nContent-Length: 6\r\nConnection: close\r\n\r\na page";
  send(client, kReply.data(), kReply.size(), MSG_NOSIGNAL);
}

void serve(int listener) {
  for (;;) {
    const Fd client(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
    if (!client.valid()) return;
    answer(client.get());
  }
}

}  // namespace

WebServer::WebServer() : thread_(serve, listener_.fd.get()) {}

WebServer::~WebServer() {
  shutdown(listener_.fd.get(), SHUT_RDWR);
  thread_.join();
}

}  // namespace sbx::testing
