#pragma once

#include "child/launch.hpp"
#include "util/error.hpp"

namespace sbx {

int exit_status_for(const child::Failure& failure);

// With the remedy, where a missing layer is the likely cause.
Error error_for(const child::Failure& failure);

MissingFeature lack_of_namespaces(const child::Failure& failure);

// Nothing unless that is what failed.
std::optional<MissingFeature> lack_of_fresh_proc(const child::Failure& failure);

// For the result of a clone into the plan's namespaces.
child::Failure failure_to_clone(const Plan& plan, long result);

}  // namespace sbx
