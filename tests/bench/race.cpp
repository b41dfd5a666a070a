#include "bench/race.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>

#include "host/local.hpp"
#include "host/program.hpp"
#include "util/environment.hpp"
#include "util/error.hpp"
#include "util/strings.hpp"

namespace sbx::bench {
namespace {

double microseconds_for(const Contestant& contestant) {
  contestant.prepare();
  const auto start = std::chrono::steady_clock::now();
  contestant.run();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

std::function<void()> command(const std::string& line, int expected) {
  const auto fields = split(line, " ");
  Program program = find_program({fields.begin(), fields.end()}, {variable("PATH"), {}});
  return [line, expected, program = std::move(program)]() mutable {
    std::vector<char*> arguments;
    for (std::string& word : program.arguments) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    pid_t pid = 0;
    int status = posix_spawn(&pid, program.exec_path.c_str(), &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (status != 0 || waitpid(pid, &status, 0) < 0 || status != W_EXITCODE(expected, 0)) fail("this failed: {}", line);
  };
}

void race(const std::string& title, int rounds, const std::vector<Contestant>& contestants) {
  std::vector<std::vector<double>> times(contestants.size());
  for (const Contestant& contestant : contestants) microseconds_for(contestant);
  for (int round = 0; round < rounds; ++round) {
    for (size_t i = 0; i < contestants.size(); ++i) times[i].push_back(microseconds_for(contestants[i]));
  }
  std::string table = text_of("{} (median of {})\n", title, rounds);
  for (size_t i = 0; i < contestants.size(); ++i) {
    std::sort(times[i].begin(), times[i].end());
    const size_t middle = times[i].size() / 2;
    table += text_of("  {:<44} {:>9.0f} us {:>6.2f}\n", contestants[i].name, times[i][middle],
                     times[i][middle] / times[0][middle]);
  }
  std::puts(table.c_str());
  std::fflush(stdout);
}

long peak_memory_of(const std::string& line) {
  const pid_t pid = require(fork(), "fork");
  if (pid == 0) {
    command(line)();
    _exit(0);
  }
  int status = 0;
  rusage usage{};
  if (wait4(pid, &status, 0, &usage) < 0 || status != 0) fail("this failed: {}", line);
  return usage.ru_maxrss;
}

bool is_installed(const std::string& program) {
  try {
    return !find_program({program}, {variable("PATH"), {}}).binary.empty();
  } catch (const Error&) {
    std::puts(text_of("({} is not installed, so it is left out)", program).c_str());
    return false;
  }
}

}  // namespace sbx::bench
