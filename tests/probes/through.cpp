// through spawn|enter|trial POLICY COMMAND...: runs a command under a policy, by a way that only a program can take.
// through together POLICY SCRIPT...: runs each script as a program of one sandbox, the first to the end of the others,
// and writes how each ended to descriptor 9.
// A refusal is status 125, as from the launcher.
#include <unistd.h>

#include <cstdio>

#include "api/children.hpp"
#include "api/enter.hpp"
#include "api/services.hpp"
#include "api/spawner.hpp"
#include "policy/loader.hpp"
#include "run/run.hpp"
#include "run/supervisor.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

using Words = std::vector<std::string>;

void say(std::string_view text) { write_all(STDERR_FILENO, text_of("sbx-launch: {}\n", text)); }
void warn(std::string_view text) { say(text_of("warning: {}", text)); }

Target target_for(const Words& command) { return {command, Environment::of_this_process()}; }

void report(const run::Outcome& outcome) {
  write_all(9, text_of("{} {}\n", name_of(outcome.end), outcome.status + outcome.signal));
}

int run_together(const Policy& policy, const Words& scripts) {
  const int streams[] = {dup(STDIN_FILENO), dup(STDOUT_FILENO), dup(STDERR_FILENO)};
  const auto shell = [](const std::string& script) { return target_for({"/bin/sh", "-c", script}); };
  run::Run launch(policy, {.target = shell(scripts[0]), .warn = warn, .services = api::services_for(policy)});
  launch.start();
  std::vector<run::ProgramId> others;
  for (const std::string& script : std::span(scripts).subspan(1))
    others.push_back(launch.supervisor()->add(make_plan(policy, *launch.host(), shell(script)).process(), streams));
  for (const run::ProgramId program : others) report(launch.supervisor()->wait(program));
  report(launch.wait());
  return 0;
}

int run_through(std::string_view way, const Policy& policy, const Words& command) {
  if (way == "together") return run_together(policy, command);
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
