#pragma once

#include <functional>

#include "net/event.hpp"
#include "query/diagnosis.hpp"

namespace sbx::observe {

struct Denial {
  enum class Weight : uint8_t {
    probe,     // programs do well without it
    optional,  // some do
    real,
  };

  std::string call;
  std::string verb;
  std::string target;
  query::Remedy remedy;
  Weight weight = Weight::real;
  bool is_enforced = true;
  bool is_serving = false;
  std::string cure = remedy.as_text();
};

struct Actor {
  pid_t pid = 0;
  std::string program;
};

// Is told of each denial as often as it happens. Finding out who it was costs more than all else.
class Audience {
 public:
  Audience() = default;
  Audience(const Audience&) = delete;
  Audience& operator=(const Audience&) = delete;
  virtual ~Audience() = default;

  virtual void tell(const Denial& denial, const std::function<Actor()>& actor) = 0;
  virtual void finish(bool /*succeeded*/, const query::Diagnosis& /*diagnosis*/) {}
};

// If it is one.
inline std::optional<Denial> denial_in(const net::Event& event, bool is_audited) {
  const bool is_name = event.kind == net::Event::Kind::refused_name;
  const bool is_private = event.kind == net::Event::Kind::private_address;
  if (!is_name && !is_private && event.kind != net::Event::Kind::refused_connection) return std::nullopt;
  const std::string entry = is_private ? text_of("{}:{}", event.text, event.endpoint.port) : event.text;
  const std::string verb = is_name ? "resolve" : "connect";
  query::Remedy remedy{.hosts = {entry}};
  if (is_private) remedy.warning = text_of("reaches the private address {}", event.endpoint.address.text());
  return Denial{verb, verb, entry, std::move(remedy), Denial::Weight::real, !is_audited};
}

}  // namespace sbx::observe
