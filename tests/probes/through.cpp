// through spawn|enter|trial POLICY COMMAND...: runs a command under a policy, by a way that only a program can take.
// A refusal is status 125, as from the launcher.
#include <unistd.h>

#include <cstdio>

#include "api/children.hpp"
#include "api/enter.hpp"
#include "api/services.hpp"
#include "api/spawner.hpp"
#include "policy/loader.hpp"
#include "run/run.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

void say(std::string_view text) { write_all(STDERR_FILENO, text_of("sbx-launch: {}\n", text)); }
void warn(std::string_view text) { say(text_of("warning: {}", text)); }

Target target_for(const Words& command) { return {command, Environment::of_this_process()}; }

int run_through(std::string_view way, const Policy& policy, const Words& command) {
  if (way == "spawn") {
    api::Spawner spawner(policy, warn);
    const run::Child started = spawner.spawn(target_for(command));
    api::await_child(started.pid, started.pidfd.get(), std::nullopt);
    return api::reap_child(started.pid, started.pidfd.get(), true).outcome.exit_status();
  }
  if (way == "enter") {
    api::enter(policy, warn);
    execvp(command[0].c_str(), c_strings(command).data());
    return kExitNotExecutable;
  }
  run::Run trial(policy, {.way = Way::trial, .target = target_for(command), .services = api::services_for(policy)});
  trial.start();
  return trial.wait().exit_status();
}

}  // namespace
}  // namespace sbx

int main(int argc, char** argv) {
  if (argc < 4) return 2;
  try {
    sbx::Policy policy;
    sbx::PolicyLoader(policy).merge_file(argv[2]);
    return sbx::run_through(argv[1], policy, {argv + 3, argv + argc});
  } catch (const sbx::Error& error) {
    sbx::say(error.what());
    return error.exit_status();
  }
}
