#include "api/enter.hpp"

#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#endif

#include "kernel/threads.hpp"
#include "run/run.hpp"

namespace sbx::api {
namespace {

// libc's word needs no call that an earlier pledge may have denied.
bool has_other_threads() {
#if __has_include(<sys/single_threaded.h>)
  if (__libc_single_threaded != 0) return false;
#endif
  return kernel::has_other_threads();
}

}  // namespace

void enter(const Policy& policy, const run::Warn& warn, Caller caller) {
  caller.has_threads = has_other_threads();
  run::Run(policy, {.way = Way::enter, .target = {.caller = std::move(caller)}, .warn = warn}).start();
}

}  // namespace sbx::api
