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
std::optional<Denial> denial_in(const net::Event& event, bool is_audited);

}  // namespace sbx::observe
