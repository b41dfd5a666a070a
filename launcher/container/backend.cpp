#include "container/backend.hpp"

#include <unistd.h>

#include <algorithm>

#include "container/translation.hpp"
#include "host/helper.hpp"
#include "policy/words.hpp"
#include "spawn/trial.hpp"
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

std::string require_engine(const Policy& policy) {
  if (auto engine = find_engine(policy)) return std::move(*engine);
  fail("the container backend needs {}, which is not installed",
       policy.engine.empty() ? "docker or podman" : policy.engine);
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
        "another "
        "machine; run sbx where the engine runs, or use the native backend",
        *missing);
  }
  fail("{} cannot start the container: {}", trial[0], trim(result.output).substr(0, 600));
}

}  // namespace

bool is_chosen(const Policy& policy) {
  const auto from_variable = policy.backend ? std::nullopt : variable("SBX_BACKEND");
  const Backend backend = from_variable ? kBackends.parse(*from_variable) : policy.backend.value_or(Backend::automatic);
  if (backend != Backend::automatic || policy.image.empty()) return backend == Backend::container;
  const Host host = probe_host();
  const bool lacks_a_layer = host.no_landlock || host.no_namespaces || host.no_fresh_proc || host.no_seccomp;
  return lacks_a_layer && !make_plan(policy, host, {{"/bin/sh"}}).shortfalls.empty();
}

std::optional<std::string> find_engine(const Policy& policy) {
  for (const std::string& name : policy.engine.empty() ? Words{"docker", "podman"} : Words{policy.engine}) {
    const std::string search_path = variable("PATH").value_or("/usr/bin:/bin");
    for (const std::string_view directory : split(search_path, ":")) {
      const std::string path =
          absolute(name.find('/') != std::string::npos ? name : join_path(absolute(directory), name));
      if (access(path.c_str(), X_OK) == 0) return path;
    }
  }
  return std::nullopt;
}

std::string describe(const Policy& policy) {
  const std::string engine = require_engine(policy);
  const Translation translation = translate(policy, engine);
  std::string text = printable(text_of("Backend: container ({}, image {})", engine, policy.image)) + '\n';
  for (const auto& [title, words] : {std::pair{"The engine enforces", &translation.engine_options},
                                     {"The launcher inside enforces", &translation.launcher_options}}) {
    text += text_of("\n{}\n", title);
    for (const std::string& word : *words) text += text_of("  {}\n", shell_word(word));
  }
  return text + "\nNot covered\n  the image's own files are readable, and whatever is readable can be executed\n";
}

void run(const Policy& policy, const std::vector<std::string>& command) {
  const std::string engine = require_engine(policy);
  const Translation translation = translate(policy, engine);
  for (const std::string& path : translation.directories_to_create) make_directories(path, ACCESSPERMS);
  const Words start = Words{engine, "run", "--rm"} + translation.engine_options;
  try_engine(start + Words{policy.image, "--version"}, translation);

  const bool on_terminal = isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0;
  const Words whole = start + translation.variables + Words{on_terminal ? "-it" : "-i", policy.image} +
                      translation.launcher_options + Words{"--"} + command;
  execv(engine.c_str(), c_strings(whole).data());
  fail("cannot run {}: {}", engine, error_text(errno));
}

}  // namespace sbx::container
