#include "plan/descriptors.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <climits>

#include "base/text.hpp"

namespace sbx {
namespace {

constexpr int kFirstPassedFd = 3;

// sbx's own are close-on-exec, which an inherited one cannot be.
bool is_inherited(int fd) { return fcntl(fd, F_GETFD) == 0; }

// Anywhere in the argument, as in --config=/dev/fd/63. zsh writes /proc/self/fd/N.
void add_named(std::string_view argument, std::set<int>& fds) {
  for (const std::string_view prefix : {"/dev/fd/", "/proc/self/fd/"}) {
    for (size_t at = argument.find(prefix); at != std::string_view::npos; at = argument.find(prefix, at + 1)) {
      const std::string_view rest = argument.substr(at + prefix.size());
      const auto fd = parse_number(rest.substr(0, rest.find_first_not_of("0123456789")), INT_MAX);
      if (fd) fds.insert(static_cast<int>(*fd));
    }
  }
}

void add_activated(const Environment& environment, std::set<int>& fds) {
  if (parse_number(environment.get("LISTEN_PID").value_or(""), INT_MAX) != getpid()) return;
  const auto count = static_cast<int>(parse_number(environment.get("LISTEN_FDS").value_or(""), INT_MAX).value_or(0));
  for (int fd = kFirstPassedFd; fd - kFirstPassedFd < count && is_inherited(fd); ++fd) fds.insert(fd);
}

}  // namespace

std::vector<int> descriptors_to_keep(const Policy& policy, const std::vector<std::string>& command,
                                     const Environment& environment) {
  std::set<int> fds = policy.keep_fds;
  for (const std::string& argument : command) add_named(argument, fds);
  add_activated(environment, fds);
  // A number that is free now could be taken by one of the launcher's own descriptors.
  std::erase_if(fds, [](int fd) { return fd < kFirstPassedFd || !is_inherited(fd); });
  return {fds.begin(), fds.end()};
}

}  // namespace sbx
