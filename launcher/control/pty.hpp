#pragma once

#include "kernel/fd.hpp"

namespace sbx::control {

struct Pty {
  Fd master;  // it does not block
  Fd slave;   // holds the error, if there is none to be had
};

// With the size of `model`, and unless `only_size`, its settings.
Pty open_pty(const char* multiplexer, int model, bool only_size = false);

void copy_size(int from, int to);

}  // namespace sbx::control
