#include "util/files.hpp"

#include <dirent.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <memory>

#include "kernel/fd.hpp"
#include "util/error.hpp"
#include "util/path.hpp"

namespace sbx {

std::string read_up_to(int fd, size_t limit, const std::string& name) {
  std::string content;
  size_t filled = 0;
  while (filled <= limit) {
    if (filled == content.size()) content.resize(std::min(std::max<size_t>(2 * filled, 2048), limit + 1));
    const ssize_t count = read(fd, content.data() + filled, content.size() - filled);
    if (count < 0 && errno == EINTR) continue;
    if (require(count, "read", name.c_str()) == 0) break;
    filled += static_cast<size_t>(count);
  }
  content.resize(filled);
  return content;
}

std::optional<std::string> read_small_file(const std::string& path) {
  constexpr size_t kLimit = size_t{16} << 20;
  const Fd file = open_path(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY);
  struct stat status {};
  if (!file.valid() || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return read_up_to(file.get(), kLimit, path);
}

std::optional<struct stat> status_of(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? std::optional(status) : std::nullopt;
}

std::optional<struct stat> link_status_of(const std::string& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0 ? std::optional(status) : std::nullopt;
}

std::string read_link(const std::string& path) {
  char target[PATH_MAX];
  const ssize_t length = require(readlink(path.c_str(), target, sizeof target), "read the symlink", path.c_str());
  return {target, static_cast<size_t>(length)};
}

std::optional<std::vector<std::string>> list_directory(const std::string& path) {
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(opendir(path.c_str()), closedir);
  if (!directory) return std::nullopt;
  std::vector<std::string> names;
  for (;;) {
    errno = 0;
    const dirent* entry = readdir(directory.get());
    if (entry == nullptr) break;
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  if (errno != 0) return std::nullopt;
  std::sort(names.begin(), names.end());
  return names;
}

std::vector<std::string> make_directories(const std::string& path, mode_t mode) {
  std::vector<std::string> made;
  int result = mkdir(path.c_str(), mode);
  if (result != 0 && errno == ENOENT && path != "/") {
    made = make_directories(std::string(parent_of(path)), mode);
    result = mkdir(path.c_str(), mode);
  }
  if (result != 0 && errno == EEXIST) return made;
  require(result, "create the directory", path.c_str());
  made.push_back(path);
  return made;
}

std::string working_directory() {
  char path[PATH_MAX];
  if (getcwd(path, sizeof path) == nullptr) require(-1, "find the working directory");
  return path;
}

std::string absolute(std::string_view path) {
  return join_path(path.starts_with('/') ? std::string() : working_directory(), path);
}

}  // namespace sbx
