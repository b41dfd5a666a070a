// From a step that failed to the error, or to the feature that the host has turned out to lack.
#pragma once

#include <string>

#include "child/failure.hpp"
#include "plan/plan.hpp"
#include "util/error.hpp"

namespace sbx::run {

// A child::Failure that owns its text, so that it can come from another process.
struct StartFailure {
  child::Failure::Step step;
  int error = 0;
  std::string action;  // completes "cannot ...", with its subject

  static std::optional<StartFailure> of(const child::Failure& failure);

  std::string message() const { return message_of({action.c_str(), nullptr, error}); }
};

int exit_status_for(child::Failure::Step step, int error);

// With the remedy, where a missing feature is the likely cause.
Error error_for(const StartFailure& failure);

MissingFeature missing_namespaces(const StartFailure& failure);
MissingFeature missing_fresh_proc();

// For the result of a clone into the plan's namespaces.
child::Failure failure_to_clone(const SandboxPlan& plan, long result);

}  // namespace sbx::run
