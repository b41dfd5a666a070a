#pragma once

#include <string>
#include <vector>

#include "policy/json.hpp"
#include "util/strings.hpp"

namespace sbx::testing {

// The lines of a log, each of which has to be whole.
struct LogLines {
  explicit LogLines(std::string_view text) {
    for (const std::string_view line : split(text, "\n")) records.push_back(json::parse(line, "the log"));
  }

  static std::string text_at(const json::Value& record, std::string_view key) {
    return record.find(key) != nullptr ? record.find(key)->text : "";
  }

  // How often it happened, to a target that matches.
  uint64_t count(std::string_view event, std::string_view target = "*") const {
    uint64_t sum = 0;
    for (const json::Value& record : records) {
      if (text_at(record, "event") == event && matches(target, text_at(record, "target")))
        sum += record.find("count") != nullptr ? std::stoull(text_at(record, "count")) : 1;
    }
    return sum;
  }

  uint64_t lost() const {
    uint64_t sum = 0;
    for (const json::Value& record : records) sum += std::stoull('0' + text_at(record, "lost"));
    return sum;
  }

  std::vector<json::Value> records;
};

}  // namespace sbx::testing
