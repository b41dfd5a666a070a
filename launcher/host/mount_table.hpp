#pragma once

#include <map>
#include <string>
#include <string_view>

#include "util/path.hpp"

namespace sbx {

// Mount points, and the type of the topmost file system on each.
using MountTable = std::map<std::string, std::string, PathOrder>;

MountTable parse_mount_table(std::string_view mountinfo);
MountTable read_mount_table();

}  // namespace sbx
