// The name server inside the sandbox. It asks nobody: an allowed name gets an address of its own, and the address on
// which a connection arrives then says which name to dial.
#pragma once

#include "net/connection.hpp"
#include "net/dns.hpp"
#include "plan/plan.hpp"

namespace sbx::net {

class Stub {
 public:
  using Serve = std::function<void(Fd listener, Destination destination)>;

  Stub(const RelayPlan& plan, RelayContext& context, size_t most_listeners, Serve serve)
      : plan_(plan), context_(context), listeners_left_(most_listeners), serve_(std::move(serve)) {}

  // Nothing if the packet deserves no reply.
  std::optional<std::string> answer(std::string_view packet);

  // The name that got this address.
  std::optional<std::string> name_at(const IpAddress& address) const;

  void serve_datagrams(int socket);
  void serve_stream(Fd client);

 private:
  std::map<uint16_t, Destination::Kind> ports_for(const std::string& name) const;
  std::optional<IpAddress> assign_address(const std::string& name);

  const RelayPlan& plan_;
  RelayContext& context_;
  size_t listeners_left_;
  Serve serve_;
  std::map<std::string, IpAddress> addresses_;
  uint32_t assigned_ = 0;
  size_t streams_ = 0;
};

}  // namespace sbx::net
