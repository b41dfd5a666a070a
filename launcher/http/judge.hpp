// Decides about the requests on one connection.
#pragma once

#include "http/message.hpp"
#include "http/push.hpp"
#include "net/event.hpp"
#include "policy/traffic.hpp"

namespace sbx::http {

// What sbx-http answers in the server's place.
struct Refusal {
  int status;
  std::string text;
  std::string type = "text/plain; charset=utf-8";

  void write_to(std::string& out, bool keeps_alive, bool has_no_body) const;
};

class Judge {
 public:
  // Under an audit, what only a rule refuses is reported and let through.
  Judge(const TrafficRules& rules, bool audits, const net::Report& report, std::string host, uint16_t port)
      : rules_(rules), audits_(audits), report_(report), host_(std::move(host)), port_(port) {}

  const std::string& host() const { return host_; }
  uint16_t port() const { return port_; }
  bool is_opened() const { return is_opened_; }

  // Whether a client that has dialled this host may present that name, in TLS or as Host. An empty one is none.
  bool accepts_name(std::string_view presented) const;
  // Whether what is neither TLS nor HTTP could be meant to get around the rules here.
  bool is_web_port() const;
  // Whether there is a rule that another name could get around.
  bool guards_names() const { return !rules_.http.empty() || !rules_.push.empty() || !rules_.deny.empty(); }

  std::optional<Refusal> on_request(const Head& request, bool has_body) const;
  // Whether on_push() has to see the start of its body.
  bool is_push(const Head& request) const;
  std::optional<Refusal> on_push(const Head& request, const Push& push) const;

  // These report, and give the answer.
  Refusal malformed(std::string_view why) const;
  Refusal unsendable(std::string_view why) const;
  void note_bad_connection(std::string_view why) const;
  void note_response(const Head& request, int status) const;

 private:
  std::optional<Refusal> by_rules(const Head& request, std::string_view path, bool has_body) const;
  void report(net::Event::Kind kind, std::string_view why) const;
  Refusal refuse(int status, net::Event::Kind kind, std::string_view why) const;
  std::string site() const;

  const TrafficRules& rules_;
  const bool audits_;
  const net::Report& report_;
  const std::string host_;
  const uint16_t port_;
  const bool is_opened_ = rules_.opens(host_, port_);
  const bool has_rules_ = rules_.judges(host_, port_);
};

}  // namespace sbx::http
