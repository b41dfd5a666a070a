#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sbx {

inline constexpr const char* kLoaderCache = "/etc/ld.so.cache";

// The files that glibc's cache lists for a library name, for any ABI. A damaged cache lists none.
std::vector<std::string> look_up_in_loader_cache(std::string_view cache, std::string_view name);

}  // namespace sbx
