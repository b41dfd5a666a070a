#include "api/spawner.hpp"

#include "api/services.hpp"
#include "run/run.hpp"
#include "util/files.hpp"

namespace sbx::api {
namespace {

void complete_descriptors(const Policy& policy, std::vector<Redirection>& descriptors) {
  std::set<int> targets;
  for (const auto& [from, to] : descriptors) {
    if (fcntl(from, F_GETFD) < 0) fail("descriptor {} is not open", from);
    if (to < 0 || !targets.insert(to).second) fail("descriptor {} is given twice, or is negative", to);
  }
  for (const int fd : policy.keep_fds) {
    if (!targets.contains(fd) && fcntl(fd, F_GETFD) >= 0) descriptors.push_back({fd, fd});
  }
}

}  // namespace

Spawner::Spawner(Policy policy, run::Warn warn) : policy_(std::move(policy)), warn_(std::move(warn)) {
  run::Run(policy_, {.way = Way::spawn, .services = services_for(policy_)}).check();
}

run::Child Spawner::spawn(Target target) {
  if (target.command.empty()) fail("the command is empty");
  if (target.directory) target.directory = absolute(*target.directory);
  complete_descriptors(policy_, target.descriptors ? *target.descriptors : target.descriptors.emplace());
  target.purpose = Purpose::repeated_launch;
  run::Run launch(policy_, {.way = Way::spawn,
                            .target = std::move(target),
                            .warn = warn_,
                            .services = services_for(policy_),
                            .cache = &plans_});
  launch.start();
  return launch.release();
}

}  // namespace sbx::api
