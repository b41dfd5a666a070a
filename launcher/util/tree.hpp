// Changes to directory trees that somebody else may have filled.
#pragma once

#include <string>

namespace sbx {

// Removes `name` in the directory, with all beneath it, whatever the modes. It follows no symlink, and throws rather
// than enter a mount. A missing name is not an error.
void remove_tree(int directory, const std::string& name);

}  // namespace sbx
