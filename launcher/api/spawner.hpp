// Starts programs under one policy, for a caller that may be large and have many threads.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "child/fresh_start.hpp"
#include "kernel/fd.hpp"
#include "plan/plan.hpp"

namespace sbx::api {

using Warn = std::function<void(std::string_view)>;

struct Request {
  std::vector<std::string> command;
  Environment environment;
  std::optional<std::string> directory;
  std::vector<child::Redirection> descriptors;
};

struct Spawned {
  pid_t pid = 0;
  Fd pidfd;
};

class Spawner {
 public:
  // Throws if the policy has a mistake, or cannot be enforced here.
  Spawner(Policy policy, Warn warn);

  Spawned spawn(Request request);

 private:
  struct Remembered {
    std::shared_ptr<const Plan> plan;
    std::string fingerprint;  // of the program's files
  };

  Policy policy_for(const Request& request) const;
  std::shared_ptr<const Plan> plan_for(const Request& request, const Invocation& invocation,
                                       const std::optional<MissingFeature>& no_namespaces, bool afresh);

  const Policy policy_;
  const Warn warn_;
  std::mutex mutex_;

  std::map<std::string, Remembered> plans_;
};

}  // namespace sbx::api
