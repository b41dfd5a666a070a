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

  // For a request that goes to this host over verified TLS. Throws if a secret that it needs cannot be had.
  void fill_in(Head& request, const std::string& host, uint16_t port);
  // The name of one that fill_in() would have put in, if any.
  std::optional<std::string> wanted_by(Head request, const std::string& host, uint16_t port) const;
  // For what servers repeat in a redirect or a complaint.
  void take_out(Head& response) const;

 private:
  const TrafficRules& rules_;
  std::vector<SecretValue> values_;
  Renew renew_;
};

}  // namespace sbx::http
