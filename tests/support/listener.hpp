// Sockets that a test listens on. Connecting to one succeeds without anybody accepting.
#pragma once

#include <cstdint>
#include <string>

#include "kernel/fd.hpp"

namespace sbx::testing {

struct TcpListener {
  TcpListener();  // on a free port of 127.0.0.1

  Fd fd;
  uint16_t port = 0;
};

// Waits until another process listens on a port. It neither connects nor binds, which could disturb it.
void await_listener(uint16_t port);

// A name that starts with @ is abstract. Anyone may connect.
Fd listen_at(const std::string& name, int type);

}  // namespace sbx::testing
