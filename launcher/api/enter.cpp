#include "api/enter.hpp"

#include <sched.h>
#include <sys/single_threaded.h>

#include "run/run.hpp"
#include "util/files.hpp"

namespace sbx::api {
namespace {

bool has_other_threads() {
  if (__libc_single_threaded != 0 || unshare(CLONE_THREAD) == 0) return false;
  if (errno == EINVAL) return true;
  const auto tasks = status_of("/proc/self/task");
  return !tasks || tasks->st_nlink != 3;
}

}  // namespace

void enter(const Policy& policy, const run::Warn& warn, Caller caller) {
  caller.has_threads = has_other_threads();
  run::Run(policy, {.way = Way::enter, .target = {.caller = std::move(caller)}, .warn = warn}).start();
}

}  // namespace sbx::api
