#pragma once

#include "child/launch.hpp"
#include "util/error.hpp"

namespace sbx {

int exit_status_for(const child::Failure& failure);

// With the remedy, where a missing layer is the likely cause.
Error error_for(const child::Failure& failure);

Lack lack_of_namespaces(const child::Failure& failure);

}  // namespace sbx
