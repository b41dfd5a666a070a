// What a library's supervisor has to tell its caller once the program runs. The caller may not be listening, or may
// never come back, so nothing here makes the supervisor wait, and the caller has no descriptor to close.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "run/outcome.hpp"
#include "util/spool.hpp"

namespace sbx::api {

class Mailbox {
 public:
  explicit Mailbox(int file) : spool_(file) {}

  void post(int file, std::string_view warning);
  void post(int file, const run::Outcome& outcome);

  // The warnings that have come since the last time.
  std::vector<std::string> collect();
  // As of the last collection.
  const std::optional<run::Outcome>& outcome() const { return outcome_; }

 private:
  Spool spool_;
  size_t collected_ = 0;
  std::optional<run::Outcome> outcome_;
};

}  // namespace sbx::api
