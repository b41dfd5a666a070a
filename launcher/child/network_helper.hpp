#pragma once

#include <sys/types.h>

#include "base/status.hpp"

namespace sbx::child {

// Making a network namespace takes the kernel as long as a sandbox's mounts do, so a helper makes it meanwhile, on
// another core. It shares this process's memory and descriptors. All signals must be blocked.
class NetworkHelper {
 public:
  NetworkHelper() = default;
  NetworkHelper(const NetworkHelper&) = delete;
  NetworkHelper& operator=(const NetworkHelper&) = delete;
  ~NetworkHelper() { wait(); }

  void start();
  bool is_wanted() const { return is_wanted_; }

  // After start(), it moves this process into the new namespace, or, if the helper has none, into one that it makes.
  Status enter();

 private:
  static int make_namespace(void* self);
  void wait();

  alignas(16) char stack_[8 << 10];
  bool is_wanted_ = false;
  int namespace_ = -1;
  pid_t pid_ = -1;
};

}  // namespace sbx::child
