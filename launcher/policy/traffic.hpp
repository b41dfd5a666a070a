// Rules for what goes to a host: secrets, HTTP requests, git's pushes, and hosts that are denied.
#pragma once

#include <map>
#include <set>
#include <span>

#include "policy/host_rule.hpp"

namespace sbx {

// METHOD HOST[:PORT]/PATH
struct HttpRule {
  std::string method;
  HostRule host;
  std::string path;

  static HttpRule parse(std::string_view text);
  std::string text() const;

  friend auto operator<=>(const HttpRule&, const HttpRule&) = default;
};

// HOST[:PORT]/REPO BRANCH
struct PushRule {
  HostRule host;
  std::string repository;  // with a leading slash, and without .git
  std::string branch;

  // One for each of the branches.
  static std::vector<PushRule> parse(std::string_view text);
  std::string text() const;

  friend auto operator<=>(const PushRule&, const PushRule&) = default;
};

struct Secret {
  std::set<HostRule> hosts;
  std::string file;               // if it is empty, the value is the variable's
  std::string header;             // in lower case
  std::set<std::string> aliases;  // further variables: they get the placeholder too, and may give the value

  bool is_for(const std::string& host, uint16_t port) const;
  void add_host(std::string_view entry);
};

void require_secrets_name(std::string_view name);
// A header's or a method's.
bool is_http_token(std::string_view word);

// What a request means to a git server.
struct GitRequest {
  enum class Kind : uint8_t { other, fetch, offer, push, doubtful };  // an offer is the first half of a push

  Kind kind = Kind::other;
  std::string repository;

  static GitRequest of(std::string_view method, std::string_view target);
};

struct TrafficRules {
  std::map<std::string, Secret> secrets;  // by their variables
  std::set<HttpRule> http;
  std::set<PushRule> push;
  std::set<HostRule> deny;

  bool opens_any() const { return !secrets.empty() || !http.empty() || !push.empty(); }
  bool empty() const { return !opens_any() && deny.empty(); }
  // Those whose TLS is opened, which are thereby allowed.
  std::set<HostRule> hosts() const;

  // An entry without a port denies them all. Without `port`, only such an entry counts.
  const HostRule* denial_of(const std::string& host, std::optional<uint16_t> port) const;
  // Whether it has HTTP or push rules, on any port; and on this one.
  bool governs(const std::string& host) const;
  bool judges(const std::string& host, uint16_t port) const;
  bool judges_pushes(const std::string& host, uint16_t port) const;
  bool opens(const std::string& host, uint16_t port) const;
  // The entry by which it can be reached, if any. A name beats a wildcard. The other ports of a host that has rules are
  // closed, unless an entry names both.
  const HostRule* entry_for(std::span<const HostRule> allowed, const std::string& host, uint16_t port) const;

  // For a host and port that are judged. Returns the rule, as text. `target` may have a query, and must not be
  // ambiguous. A push is only admitted by this, and its branches are still to be looked at.
  std::optional<std::string> rule_for_request(std::string_view method, const std::string& host, uint16_t port,
                                              std::string_view target) const;
  const PushRule* rule_for_push(const std::string& host, uint16_t port, std::string_view repository,
                                std::string_view ref) const;
};

}  // namespace sbx
