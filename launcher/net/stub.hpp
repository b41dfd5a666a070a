// The name server inside the sandbox. It asks nobody: an allowed name gets an address of its own, and the address on
// which a connection arrives then says which name to dial.
#pragma once

#include "net/connection.hpp"
#include "net/dns.hpp"
#include "net/listeners.hpp"

namespace sbx::net {

class Stub {
 public:
  Stub(RelayContext& context, Listeners& listeners) : context_(context), listeners_(listeners) {}

  // Nothing if the packet deserves no reply.
  std::optional<std::string> answer(std::string_view packet);

  // The name that got this address.
  std::optional<std::string> name_at(const IpAddress& address) const;

  // For the names that have an address already. Throws if a port cannot be listened on.
  void listen_for(const HostRule& rule);

  void serve_datagrams(int socket);
  void serve_stream(Fd client);

 private:
  std::optional<IpAddress> assign_address(const std::string& name, const Ports& ports);

  RelayContext& context_;
  Listeners& listeners_;
  std::map<std::string, IpAddress> addresses_;
  uint32_t assigned_ = 0;
  size_t streams_ = 0;
};

}  // namespace sbx::net
