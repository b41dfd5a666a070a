#pragma once

#include <span>

#include "base/status.hpp"

namespace sbx::child {

// Closes every descriptor above 2 that is not in `kept`, which is sorted, and is not `also`.
Status close_all_but(std::span<const int> kept, int also = -1);

Status keep_across_exec(int fd);

}  // namespace sbx::child
