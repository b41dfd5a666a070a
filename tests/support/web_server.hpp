#pragma once

#include <thread>

#include "support/listener.hpp"

namespace sbx::testing {

// Answers every HTTP request on loopback with "a page".
class WebServer {
 public:
  WebServer();
  WebServer(const WebServer&) = delete;
  WebServer& operator=(const WebServer&) = delete;
  ~WebServer();

  uint16_t port() const { return listener_.port; }

 private:
  TcpListener listener_;
  std::thread thread_;
};

}  // namespace sbx::testing
