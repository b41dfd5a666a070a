// A certificate authority for one run. Its key stays in this process, and it can vouch only for the hosts given here.
#pragma once

#include <map>
#include <set>

#include "http/openssl.hpp"
#include "policy/host_rule.hpp"

namespace sbx::http {

class Authority {
 public:
  explicit Authority(const std::set<HostRule>& hosts);

  const X509* certificate() const { return certificate_.get(); }
  std::string pem() const;

  // Makes the connection present itself as that name or address.
  void equip(SSL* connection, const std::string& host);

 private:
  Certificate begin_certificate(const std::string& unit, EVP_PKEY* key, long days) const;
  void add_extension(X509* certificate, int id, const std::string& value) const;

  Key key_;
  Certificate certificate_;
  Key servers_key_;
  std::map<std::string, Certificate> servers_;
  time_t servers_since_ = 0;
};

}  // namespace sbx::http
