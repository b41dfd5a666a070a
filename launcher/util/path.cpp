#include "util/path.hpp"

#include <algorithm>
#include <bit>
#include <climits>
#include <cstring>

#include "base/text.hpp"

namespace sbx {
namespace {

uint64_t load_word(const char* bytes) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

}  // namespace

std::string join_path(std::string_view directory, std::string_view name) {
  if (name.starts_with('/')) directory = {};
  std::string path(directory.size() + name.size() + 2, '/');
  char* end = path.data();
  for (std::string_view rest : {directory, name}) {
    while (!rest.empty()) {
      const std::string_view component = take_field(rest, "/");
      const bool is_dot = component.size() == 1 && component[0] == '.';
      if (!component.empty() && !is_dot) end = std::copy(component.begin(), component.end(), end + 1);
    }
  }
  path.resize(std::max<size_t>(static_cast<size_t>(end - path.data()), 1));
  return path;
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
  // Paths share long beginnings, and a plan compares thousands.
  constexpr size_t kWord = 8;
  static_assert(std::endian::native == std::endian::little);
  for (size_t same = kWord; same == kWord && a.size() >= kWord && b.size() >= kWord;) {
    same = static_cast<size_t>(std::countr_zero(load_word(a.data()) ^ load_word(b.data()))) / CHAR_BIT;
    a.remove_prefix(same);
    b.remove_prefix(same);
  }
  const auto [in_a, in_b] = std::mismatch(a.begin(), a.end(), b.begin(), b.end());
  if (in_a == a.end() || in_b == b.end()) return in_b != b.end();
  const auto rank = [](char c) { return c == '/' ? 0 : static_cast<unsigned char>(c); };
  return rank(*in_a) < rank(*in_b);
}

}  // namespace sbx
