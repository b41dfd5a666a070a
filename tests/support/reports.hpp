// For tests of --report.
#pragma once

#include "policy/json.hpp"
#include "support/end_to_end.hpp"
#include "util/error.hpp"

namespace sbx::testing {

class Reporting : public EndToEnd {
 protected:
  // As it is written, but a string without its quotes.
  std::string field(std::string_view key) const {
    const std::string text = read("r.json");
    const json::Value report = json::parse(text, "r.json");
    const json::Value* const member = report.find(key);
    if (member == nullptr) fail("there is no {} in {}", key, text);
    return member->type == json::Value::Type::null ? "null" : member->text;
  }

  double figure(std::string_view key) const { return std::stod(field(key)); }

  // The launcher's status, and the report's end, status, signal and call. The launch stays in `last_`.
  std::string end_of(const std::string& rest) {
    last_ = sh("ulimit -c 0; sbx --report r.json " + rest + "; exit $?");
    return text_of("{} {} {} {} {}", last_.status, field("end"), field("status"), field("signal"), field("call"));
  }

  Outcome last_;
};

inline constexpr double kMebibyte = 1 << 20;

}  // namespace sbx::testing
