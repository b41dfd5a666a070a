#include "host/helper.hpp"

#include <spawn.h>
#include <unistd.h>

#include "util/children.hpp"
#include "util/files.hpp"
#include "util/strings.hpp"

namespace sbx {

HelperResult run_helper(const std::vector<std::string>& command) {
  constexpr size_t kMostOutput = size_t{1} << 20;
  auto [reading, writing] = make_pipe();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int stream : {1, 2}) posix_spawn_file_actions_adddup2(&actions, writing.get(), stream);
  posix_spawn_file_actions_addopen(&actions, 0, "/dev/null", O_RDONLY, 0);
  pid_t pid = 0;
  const int error = posix_spawn(&pid, command[0].c_str(), &actions, nullptr, c_strings(command).data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return {};

  writing = {};
  HelperResult result{false, read_up_to(reading.get(), kMostOutput, command[0])};
  reading = {};
  result.succeeded = reap(pid) == 0;
  return result;
}

}  // namespace sbx
