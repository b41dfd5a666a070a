// Policy files of any size, in each direction that has a limit.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "util/format.hpp"

namespace sbx::testing {

struct ExtremePolicy {
  std::string name;
  size_t limit;
  std::string refusal;
  std::function<std::string(size_t)> text;
  bool works_at_the_limit = true;
};

// `item` may hold a {} for its number.
inline std::function<std::string(size_t)> repeating(std::string head, std::string item, std::string tail) {
  return [head = std::move(head), item = std::move(item), tail = std::move(tail)](size_t count) {
    std::string text = head;
    for (size_t i = 0; i < count; ++i) text += (i == 0 ? "" : ",") + text_of(fmt::runtime(item), i);
    return text + tail;
  };
}

inline std::vector<ExtremePolicy> extreme_policies() {
  constexpr size_t kRules = 100'000;
  const auto of_size = [](size_t bytes) { return R"({"description": ")" + std::string(bytes - 19, 'a') + "\"}"; };
  const auto nested = [](size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  return {
      {"bytes", size_t{16} << 20, "16 MiB", of_size},
      {"nesting", 32, "32 levels", nested, false},  // no key takes that much
      {"values", 499'998, "500000 values", repeating(R"({"keep_fds": [)", "9", "]}")},
      {"bases", 255, "256 policies", repeating(R"({"extends": [)", R"("readonly")", "]}")},
      {"paths", kRules, "100000 rules", repeating(R"({"paths": {)", R"("a{}": "r?")", "}}")},
      {"hide", kRules, "100000 rules", repeating(R"({"hide": [)", R"("a{}?")", "]}")},
      {"writable", kRules, "100000 rules", repeating(R"({"writable": [)", R"("a{}?")", "]}")},
      {"overlays", kRules, "100000 rules", repeating(R"({"overlays": {)", R"("a{}?": "discard")", "}}")},
      {"hosts", kRules, "100000 rules", repeating(R"({"network": {"allow": [)", R"("a{}.test")", "]}}")},
      {"variables", kRules, "100000 rules", repeating(R"({"env": {"unset": [)", R"("A{}*")", "]}}")},
  };
}

}  // namespace sbx::testing
