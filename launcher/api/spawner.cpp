#include "api/spawner.hpp"

#include <unistd.h>

#include <algorithm>

#include "api/services.hpp"
#include "api/supervisor_start.hpp"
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
    if (fd > STDERR_FILENO && !targets.contains(fd) && fcntl(fd, F_GETFD) >= 0) descriptors.push_back({fd, fd});
  }
}

}  // namespace

Spawner::Spawner(Policy policy, run::Warn warn)
    : policy_(std::move(policy)), warn_(std::make_shared<const run::Warn>(std::move(warn))) {
  run::Run(policy_, {.way = Way::spawn, .services = services_for(policy_)}).check();
}

run::Child Spawner::spawn(Target target, std::optional<Capturing> capturing) {
  if (target.command.empty()) fail("the command is empty");
  if (target.directory) target.directory = absolute(*target.directory);
  std::vector<Redirection>& descriptors = target.descriptors ? *target.descriptors : target.descriptors.emplace();
  complete_descriptors(policy_, descriptors);
  Fd input;
  if (capturing && std::ranges::count(descriptors, STDIN_FILENO, &Redirection::to) == 0) {
    input = file_in_memory("the input", capturing->input);
    descriptors.push_back({input.get(), STDIN_FILENO});
  } else if (capturing && !capturing->input.empty()) {
    fail("there is input, and also a descriptor for standard input");
  }
  target.is_measured = target.is_measured || capturing;
  target.purpose = Purpose::repeated_launch;

  auto record = std::make_shared<ChildRecord>();
  record->warn = warn_;
  record->kills_for_violations = policy_.penalty == Penalty::kill;
  record->cpu_ms = amount_of(policy_.limits, Limit::cpu_seconds);
  const auto supervised = [&](const Target& wanted) {
    const auto most = capturing ? std::optional(capturing->max_output) : std::nullopt;
    return start_supervisor(policy_, wanted, most, launcher_, *warn_, *record);
  };
  run::Run launch(policy_, {.way = Way::spawn,
                            .target = std::move(target),
                            .warn = *warn_,
                            .services = services_for(policy_),
                            .cache = &plans_,
                            .start_supervisor = supervised});
  launch.start();
  remember_child(launch.child().pid, std::move(record));
  return launch.release();
}

}  // namespace sbx::api
