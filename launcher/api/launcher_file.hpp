// The launcher, for a library that has to start it as a supervisor.
#pragma once

#include <mutex>

#include "kernel/fd.hpp"

namespace sbx::api {

// The one that was installed or built with this library, if it is there and of the very same build.
Fd open_installed_launcher();

// The copy that the library carries, so that it works alone. It takes memory, so it is only made when it is needed.
class CarriedLauncher {
 public:
  Fd open();

 private:
  std::mutex mutex_;
  Fd file_;
};

}  // namespace sbx::api
