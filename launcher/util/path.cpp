#include "util/path.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace sbx {

std::string join_path(std::string_view directory, std::string_view name) {
  std::string path;
  path.reserve(directory.size() + name.size() + 1);
  for (std::string_view rest : {name.starts_with('/') ? std::string_view() : directory, name}) {
    while (!rest.empty()) {
      const std::string_view component = take_field(rest, "/");
      if (!component.empty() && component != ".") path.append(1, '/').append(component);
    }
  }
  return path.empty() ? "/" : path;
}

std::string_view parent_of(std::string_view path) { return path.substr(0, std::max<size_t>(path.rfind('/'), 1)); }

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool is_within(std::string_view path, std::string_view directory) {
  return path.starts_with(directory) &&
         (path.size() == directory.size() || directory == "/" || path[directory.size()] == '/');
}

bool is_beneath(std::string_view path, std::string_view directory) {
  return path.size() > directory.size() && is_within(path, directory);
}

std::string_view relative_to(std::string_view path, std::string_view directory) {
  return path.substr(std::min(path.size(), directory == "/" ? 1 : directory.size() + 1));
}

bool PathOrder::operator()(std::string_view a, std::string_view b) const {
  const auto [in_a, in_b] = std::mismatch(a.begin(), a.end(), b.begin(), b.end());
  if (in_a == a.end() || in_b == b.end()) return in_b != b.end();
  const auto rank = [](char c) { return c == '/' ? 0 : static_cast<unsigned char>(c); };
  return rank(*in_a) < rank(*in_b);
}

}  // namespace sbx
