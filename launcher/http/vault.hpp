// Holds the secrets, and puts them into requests.
#pragma once

#include <functional>

#include "http/message.hpp"
#include "http/setup.hpp"
#include "policy/traffic.hpp"

namespace sbx::http {

class Vault {
 public:
  // Reads a secret's file again. Empty if that fails.
  using Renew = std::function<std::string(const std::string& name)>;

  Vault(const TrafficRules& rules, std::vector<SecretValue> values, Renew renew)
      : rules_(rules), values_(std::move(values)), renew_(std::move(renew)) {}

  // Each Basic login that has a secret in it, as it is sent and as the client wrote it.
  using Logins = std::vector<std::pair<std::string, std::string>>;

  // For a request that goes to this host over verified TLS. Throws if a secret that it needs cannot be had.
  Logins fill_in(Head& request, const std::string& host, uint16_t port);
  // The name of one that fill_in() would have put in, if any.
  std::optional<std::string> wanted_by(Head request, const std::string& host, uint16_t port) const;
  // Advice, if the request has a placeholder only in a header that fill_in() leaves alone.
  std::optional<std::string> stray_placeholder(const Head& request, const std::string& host, uint16_t port) const;
  // For what servers repeat in a redirect or a complaint.
  void take_out(std::string& text, const Logins& logins) const;

 private:
  const TrafficRules& rules_;
  std::vector<SecretValue> values_;
  Renew renew_;
};

}  // namespace sbx::http
