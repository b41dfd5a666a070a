// The host's HTTPS_PROXY and NO_PROXY.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "util/environment.hpp"

namespace sbx {

struct Proxy {
  std::string host;
  uint16_t port = 0;
  std::optional<std::string> credentials;  // USER:PASSWORD
  std::string exceptions;

  // `target` is a canonical name or an address.
  bool serves(std::string_view target, uint16_t target_port) const;
};

// Throws for a proxy that cannot be used, rather than go around it.
std::optional<Proxy> proxy_in(const Environment& environment);

bool is_proxy_variable(std::string_view name);

}  // namespace sbx
