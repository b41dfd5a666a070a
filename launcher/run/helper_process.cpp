#include "run/helper_process.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>

#include "child/descriptors.hpp"
#include "child/fresh_start.hpp"
#include "kernel/call.hpp"
#include "util/error.hpp"

namespace sbx::run {

pid_t start_helper_process(const char* name, std::vector<int> descriptors, const std::function<void()>& work) {
  if (const pid_t pid = require(fork(), "start", name); pid != 0) return pid;
  try {
    setsid();
    prctl(PR_SET_NAME, name);
    require(prctl(PR_SET_DUMPABLE, 0), "shield", name);
    require(chdir("/"), "leave the working directory");
    child::silence_streams();
    std::erase_if(descriptors, [](int fd) { return fd < 0; });
    std::ranges::sort(descriptors);
    require(child::close_all_but(descriptors));
    work();
  } catch (...) {  // it must not unwind into the supervisor's stack frames
    kernel::exit_process(kExitRefused);
  }
  kernel::exit_process(0);
}

}  // namespace sbx::run
