// The host's proxies, from the variables that curl reads.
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
};

struct Proxies {
  std::optional<Proxy> plain;  // for port 80
  std::optional<Proxy> others;
  std::string exceptions;
  std::string warning;

  // `target` is a canonical name or an address. Null if it is reached directly.
  const Proxy* serving(std::string_view target, uint16_t port) const;
};

// Throws for an HTTPS_PROXY that cannot be used, rather than go around it.
Proxies proxies_in(const Environment& environment);

bool is_proxy_variable(std::string_view name);

}  // namespace sbx
