// The process that carries the sandbox's connections. It reads what the sandbox sends, so it is confined itself.
#pragma once

#include "net/broker.hpp"

namespace sbx::net {

struct RelaySetup {
  RelayPlan plan;
  std::vector<Listener> listeners;
  std::vector<Listener> published;
  int broker;
  int control;  // takes its events, and brings orders; its end says that the program has ended
  int http;     // takes connections to sbx-http, if there is one
};

[[noreturn]] void run_relay(RelaySetup setup);

}  // namespace sbx::net
