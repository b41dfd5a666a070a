#pragma once

#include <string_view>

#include "base/status.hpp"

namespace sbx::serving {

// Keeps a copy of the serving part and of $NOTIFY_SOCKET, since servers write their titles over their environment.
Status remember(std::string_view text, char** environment);

// Narrows all threads, unless that has been done in this process or an ancestor. It does not return if it fails.
void narrow_once();

}  // namespace sbx::serving
