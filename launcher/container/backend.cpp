#include "container/backend.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "container/translation.hpp"
#include "host/helper.hpp"
#include "host/local.hpp"
#include "plan/invocation.hpp"
#include "policy/words.hpp"
#include "run/directories.hpp"
#include "run/git_watch.hpp"
#include "run/probes.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/quoting.hpp"
#include "util/strings.hpp"

namespace sbx::container {
namespace {

using Words = std::vector<std::string>;

Words operator+(Words a, const Words& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

// The engine resolves paths on its own machine, and reports a missing one in its own words.
void try_engine(const Words& trial, const Translation& translation) {
  const HelperResult result = run_helper(trial);
  if (result.succeeded) return;
  const auto is_named = [&](const std::string& path) { return result.output.find(path) != std::string::npos; };
  if (const auto missing = std::find_if(translation.sources.begin(), translation.sources.end(), is_named);
      missing != translation.sources.end()) {
    fail(
        "the container engine cannot see {}. That happens when sbx runs in a container itself, or the engine on "
        "another machine; run sbx where the engine runs, or use the native backend",
        *missing);
  }
  fail("{} cannot start the container: {}", trial[0], trim(result.output).substr(0, 600));
}

}  // namespace

bool is_chosen(const Policy& policy) {
  const auto from_variable = policy.backend ? std::nullopt : variable("SBX_BACKEND");
  const Backend backend = from_variable ? kBackends.parse(*from_variable) : policy.backend.value_or(Backend::automatic);
  if (backend != Backend::automatic || policy.image.empty()) return backend == Backend::container;
  const Host host = run::probe_host();
  const bool lacks_a_layer = host.no_landlock || host.no_namespaces || host.no_fresh_proc || host.no_seccomp;
  return lacks_a_layer && !make_plan(policy, host, {{"/bin/sh"}}).findings().unenforced.empty();
}

std::string describe(const Policy& policy, const run::Warn& warn) {
  const Engine engine = require_engine(policy);
  const Translation translation = translate(policy, engine);
  for (const std::string& warning : translation.files.warnings) warn(warning);
  std::string text = printable(text_of("Backend: container ({}, image {})", engine.path, policy.image)) + '\n';
  for (const auto& [title, words] : {std::pair{"The engine enforces", &translation.engine_options},
                                     {"The launcher inside enforces", &translation.launcher_options}}) {
    text += text_of("\n{}\n", title);
    for (const std::string& word : *words) text += text_of("  {}\n", shell_word(word));
  }
  return text +
         "\nNot covered\n  the image's own files are readable, and whatever is readable can be executed\n"
         "  socket files in a read-only grant can be connected to\n"
         "  a hidden or read-only file is exposed if the host replaces it during the run\n";
}

void launch(const Policy& policy, const std::vector<std::string>& command, const run::Warn& warn) {
  const Engine engine = require_engine(policy);
  const Translation translation = translate(policy, engine);
  for (const std::string& warning : translation.files.warnings) warn(warning);
  for (const int fd : descriptors_to_keep(policy, {command, Environment::of_this_process()}, this_machine()))
    refuse(text_of("the passing on of descriptor {}", fd));
  run::create_directories(translation.files.directories_to_create, translation.account);
  const Words start = Words{engine.path, "run", "--rm"} + translation.engine_options;
  try_engine(start + Words{policy.image, "--version"}, translation);

  const std::string name =
      text_of("sbx-{}-{:x}", getpid(), std::chrono::system_clock::now().time_since_epoch().count());
  // On a terminal, an engine merges the two output streams.
  const bool on_terminal = isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0 && isatty(STDERR_FILENO) != 0;
  const Words whole = start + translation.variables +
                      Words{"--name=" + name, on_terminal ? "-it" : "-i", policy.image} + translation.launcher_options +
                      Words{"--"} + command;
  const std::vector<std::string>& redirections = translation.files.git_redirections;
  remove_after_exit(
      engine, name,
      redirections.empty() ? std::function<void()>() : [&] { run::warn_of_git_redirections(redirections, warn); });
  execv(engine.path.c_str(), c_strings(whole).data());
  fail("cannot run {}: {}", engine.path, error_text(errno));
}

}  // namespace sbx::container
