#include "run/directories.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "child/descriptors.hpp"
#include "child/fresh_start.hpp"
#include "util/files.hpp"
#include "util/modes.hpp"
#include "util/tree.hpp"

namespace sbx::run {
namespace {

void give_away(const std::string& path, const std::optional<Account>& owner) {
  if (owner) require(lchown(path.c_str(), owner->uid, owner->gid), "give away", path.c_str());
}

[[noreturn]] void remove_after_end_of(int pidfd, const std::string& path) {
  constexpr int kPauseInMilliseconds = 50;
  prctl(PR_SET_NAME, "sbx-remover");
  child::silence_streams();
  static_cast<void>(child::close_all_but({&pidfd, 1}));
  static_cast<void>(kernel::call(SYS_chdir, "/"));
  for (pollfd ended{pidfd, POLLIN, 0}; poll(&ended, 1, -1) <= 0;) continue;
  // The sandbox may take a moment longer to end, and write until then.
  for (int tries = 40; tries > 0; --tries) {
    try {
      remove_tree(AT_FDCWD, path);
      break;
    } catch (const std::exception&) {
      poll(nullptr, 0, kPauseInMilliseconds);
    }
  }
  _exit(0);
}

}  // namespace

void create_directories(const std::vector<std::string>& paths, const std::optional<Account>& owner) {
  for (const std::string& path : paths) {
    for (const std::string& made : make_directories(path, kAccessBits)) give_away(made, owner);
  }
}

void create_directories(const Plan& plan) {
  for (const auto& [path, original] : plan.sandbox().state_directories) make_directory_like(path, original);
  create_directories(plan.sandbox().directories_to_create, plan.process().credentials.account);
}

void require_creatable(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    std::string first = path;
    while (!status_of(std::string(parent_of(first)))) first = std::string(parent_of(first));
    require(access(std::string(parent_of(first)).c_str(), W_OK | X_OK), "create the directory", first.c_str());
  }
}

bool TemporaryDirectory::open(const Plan& plan) {
  remove();
  const auto& path = plan.sandbox().temporary_directory;
  if (!path) return false;
  require(mkdir(path->c_str(), S_IRWXU), "create the directory", path->c_str());
  path_ = *path;
  start_remover();
  give_away(path_, plan.process().credentials.account);
  return true;
}

void TemporaryDirectory::remove() {
  try {
    if (!path_.empty()) remove_tree(AT_FDCWD, std::exchange(path_, {}));
  } catch (const Error& error) {  // the program's own status matters more
    warn_(error.what());
  }
}

void TemporaryDirectory::start_remover() const {
  const Fd self(kernel::call(SYS_pidfd_open, getpid(), 0));
  require(check(self.get(), "open a pidfd"));
  const child::SignalsBlocked blocked;
  // Twice, so that a library's caller is left with no child that it did not make.
  const pid_t between = require(fork(), "start the process that removes", path_.c_str());
  if (between == 0) {
    const int watched = fcntl(self.get(), F_DUPFD, STDERR_FILENO + 1);
    const pid_t pid = watched >= 0 && setsid() >= 0 ? fork() : -1;
    if (pid == 0) remove_after_end_of(watched, path_);
    _exit(pid < 0 ? 1 : 0);
  }
  int status = 0;
  waitpid(between, &status, 0);
  if (status != 0) throw Error("cannot start the process that removes " + path_, Error::Cause::system);
}

}  // namespace sbx::run
