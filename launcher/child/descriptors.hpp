#pragma once

#include <span>

#include "base/status.hpp"

namespace sbx::child {

// Closes every descriptor above 2 that is in neither list. Both are sorted.
Status close_all_but(std::span<const int> kept, std::span<const int> also = {});

Status keep_across_exec(int fd);

}  // namespace sbx::child
