#pragma once

#include "base/status.hpp"
#include "plan/sandbox_plan.hpp"

namespace sbx::child {

// Makes namespaces that were just created usable: maps the ids and cuts the mounts off from the host's.
Status set_up_namespaces(const Namespaces& namespaces);

Status raise_loopback();

// To a file in /proc.
Status write_setting(const char* path, std::string_view value);

}  // namespace sbx::child
