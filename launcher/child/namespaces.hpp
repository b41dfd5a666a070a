#pragma once

#include "base/status.hpp"
#include "plan/sandbox_plan.hpp"

namespace sbx::child {

// If they include a user namespace, which this process has just entered.
Status map_ids(const Namespaces& namespaces);

// Nothing may propagate to the host, and a mount that the host makes later would arrive writable.
Status make_mounts_private();

Status raise_loopback();

// Moves this process into a new network namespace, and raises its loopback.
Status make_network();

// To a file in /proc.
Status write_setting(const char* path, std::string_view value);

}  // namespace sbx::child
