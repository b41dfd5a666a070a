// Paths as text. Nothing here touches the file system.
#pragma once

#include <string>
#include <string_view>

namespace sbx {

// `name` if it is absolute. Drops "." and repeated slashes, and keeps "..", whose meaning depends on symlinks.
std::string join_path(std::string_view directory, std::string_view name);

// The rest take absolute paths without a final slash. The parent of "/" is "/".
std::string_view parent_of(std::string_view path);
std::string_view base_name(std::string_view path);
bool is_within(std::string_view path, std::string_view directory);  // also if they are equal
bool is_beneath(std::string_view path, std::string_view directory);
std::string_view relative_to(std::string_view path, std::string_view directory);

// Tools keep their settings and caches under such names, so the user has no work there.
inline bool is_name_of_tools(std::string_view name) { return name.starts_with('.') || name.starts_with("__"); }

// Sorts each directory just before everything in it.
struct PathOrder {
  using is_transparent = void;
  bool operator()(std::string_view a, std::string_view b) const;
};

// The entry of a map by path for `path`, or else for its nearest ancestor that has one; end() if none has.
template <typename Map>
auto find_enclosing(Map& by_path, std::string_view path) {
  auto found = by_path.find(path);
  while (found == by_path.end() && path != "/") found = by_path.find(path = parent_of(path));
  return found;
}

}  // namespace sbx
