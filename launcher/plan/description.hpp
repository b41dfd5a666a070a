// A plan in words: what is allowed, what enforces it on this host, and what is not covered.
#pragma once

#include <string>
#include <vector>

#include "plan/plan.hpp"

namespace sbx {

struct Section {
  std::string title;
  std::vector<std::string> lines;
};

std::vector<Section> describe(const Policy& policy, const Host& host, const Plan& plan);

}  // namespace sbx
