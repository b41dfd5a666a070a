#include "host/mount_table.hpp"

#include <algorithm>

#include "util/error.hpp"
#include "util/files.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

// The kernel writes white space and backslashes as three octal digits.
std::string unescape(std::string_view text) {
  std::string path;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\\' || i + 3 >= text.size()) {
      path += text[i];
      continue;
    }
    path += static_cast<char>((text[i + 1] & 3) << 6 | (text[i + 2] & 7) << 3 | (text[i + 3] & 7));
    i += 3;
  }
  return path;
}

}  // namespace

MountTable parse_mount_table(std::string_view mountinfo) {
  constexpr size_t kMountPointField = 4;
  MountTable table;
  for (const std::string_view line : split(mountinfo, "\n")) {
    const auto fields = split(line, " ");
    const auto dash = std::find(fields.begin(), fields.end(), "-");
    if (fields.size() > kMountPointField && fields.end() - dash >= 2)
      table[unescape(fields[kMountPointField])] = dash[1];
  }
  return table;
}

MountTable read_mount_table() {
  const auto text = read_small_file("/proc/self/mountinfo");
  if (!text) fail("cannot read /proc/self/mountinfo, which overlays need; mount /proc");
  return parse_mount_table(*text);
}

}  // namespace sbx
