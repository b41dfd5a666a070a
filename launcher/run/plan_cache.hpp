// Plans for one policy, remembered from spawn to spawn. Any number of threads may use it.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "plan/plan.hpp"

namespace sbx::run {

class PlanCache {
 public:
  struct Hit {
    std::shared_ptr<const Plan> plan;
    Invocation invocation;  // for this target
  };

  std::optional<Hit> find(const Policy& policy, const Target& target);

  // Passes over a plan that would have to be made afresh for each launch.
  void remember(const Policy& policy, const Target& target, const std::shared_ptr<const Plan>& plan);

 private:
  struct Entry {
    std::shared_ptr<const Plan> plan;
    std::string fingerprint;   // of the program's files
    size_t own_arguments = 0;  // how many of the plan's stand for the command's first word
  };

  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace sbx::run
