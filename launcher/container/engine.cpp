#include "container/engine.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "child/descriptors.hpp"
#include "child/fresh_start.hpp"
#include "host/helper.hpp"
#include "host/local.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/path.hpp"
#include "util/strings.hpp"

namespace sbx::container {

std::optional<std::string> find_engine(const Policy& policy) {
  const std::string search_path = variable("PATH").value_or("/usr/bin:/bin");
  for (const std::string& name :
       policy.engine.empty() ? std::vector<std::string>{"docker", "podman"} : std::vector{policy.engine}) {
    for (const std::string_view directory : split(search_path, ":")) {
      std::string path = absolute(name.find('/') != std::string::npos ? name : join_path(absolute(directory), name));
      if (access(path.c_str(), X_OK) == 0) return path;
    }
  }
  return std::nullopt;
}

Engine require_engine(const Policy& policy) {
  const auto path = find_engine(policy);
  if (!path) {
    fail("the container backend needs {}, which is not installed",
         policy.engine.empty() ? "docker or podman" : policy.engine);
  }
  // A program called docker may be Podman.
  if (lower_case(run_helper({*path, "--version"}).output).find("podman") != std::string::npos) return {*path, true};
  const std::string options = run_helper({*path, "info", "--format={{.SecurityOptions}}"}).output;
  return {*path, false, options.find("name=rootless") != std::string::npos};
}

void remove_after_exit(const Engine& engine, const std::string& name, const std::function<void()>& last_word) {
  const pid_t parent = getpid();
  const child::SignalsBlocked blocked;
  if (require(fork(), "start the process that removes the container") != 0) return;
  setsid();
  const int errors = last_word ? fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
  child::silence_streams();
  static_cast<void>(child::close_all_but({&errors, 1}));
  sigset_t hang_up;
  sigemptyset(&hang_up);
  sigaddset(&hang_up, SIGHUP);
  prctl(PR_SET_PDEATHSIG, SIGHUP);
  while (getppid() == parent) sigwaitinfo(&hang_up, nullptr);
  prctl(PR_SET_PDEATHSIG, 0);
  if (errors >= 0 && dup2(errors, STDERR_FILENO) >= 0) {
    try {
      last_word();
    } catch (const Error& error) {  // the container has to go all the same
      write_all(STDERR_FILENO, printable(error.what()) + '\n');
    }
    child::silence_streams();
  }
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGHUP, SIG_IGN);  // discards one that is pending
  child::reset_signals();
  std::vector<std::string> command{engine.path, "rm", "--force", name};
  if (engine.is_podman) command.insert(command.begin() + 2, "--time=0");
  execv(engine.path.c_str(), c_strings(command).data());
  _exit(kExitRefused);
}

}  // namespace sbx::container
