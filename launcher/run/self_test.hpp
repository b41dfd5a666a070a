#pragma once

#include <optional>
#include <string>
#include <vector>

#include "run/service.hpp"

namespace sbx::run {

struct LayerReport {
  std::string name;
  std::string tried;
  std::optional<MissingFeature> failure;
};

// Tries each layer for real: an operation has to succeed without the rule, and fail with it.
std::vector<LayerReport> test_layers(const Host& host, ServicesFor services_for);

// Runs a program in a cgroup. That is not one of the layers: only some limits need it.
LayerReport test_cgroups(const Host& host);

}  // namespace sbx::run
