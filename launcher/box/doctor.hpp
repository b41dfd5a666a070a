#pragma once

#include <string>
#include <vector>

#include "run/service.hpp"

namespace sbx::box {

struct Finding {
  std::string subject;
  std::string problem;  // with how to mend it; empty if all is well
};

// The host's layers, agents.conf, and each of these boxes.
std::vector<Finding> examine(const std::vector<std::string>& boxes, run::ServicesFor services_for);

}  // namespace sbx::box
