#pragma once

#include <sys/types.h>

#include <string>

namespace sbx {

struct DirectoryEntry {
  std::string name;
  mode_t type;
};

}  // namespace sbx
