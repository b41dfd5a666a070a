#include "util/files.hpp"

#include <dirent.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdio>

#include "util/error.hpp"
#include "util/modes.hpp"
#include "util/path.hpp"

namespace sbx {

std::nullopt_t absent_because(int error, const char* path) {
  constexpr int kPassing[] = {ENOMEM, EMFILE, ENFILE, EIO, EINTR, EAGAIN};
  if (std::find(std::begin(kPassing), std::end(kPassing), error) != std::end(kPassing))
    require(Status{"examine", path, error});
  errno = error;
  return std::nullopt;
}

std::string read_up_to(int fd, size_t limit, const std::string& name) {
  std::string content;
  size_t filled = 0;
  while (filled <= limit) {
    if (filled == content.size()) content.resize(std::min(std::max<size_t>(4 * filled, 512), limit + 1));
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
  if (!file.valid()) return absent_because(file.error(), path.c_str());
  if (fstat(file.get(), &status) != 0) return absent_because(errno, path.c_str());
  if (!S_ISREG(status.st_mode)) return std::nullopt;
  return read_up_to(file.get(), kLimit, path);
}

std::optional<struct stat> status_of(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? std::optional(status) : absent_because(errno, path.c_str());
}

std::optional<struct stat> link_status_of(const std::string& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0 ? std::optional(status) : absent_because(errno, path.c_str());
}

std::string link_target_at(int directory, const std::string& path) {
  // A buffer for the longest would cost each launch a page.
  for (std::string target(64, '\0');; target.resize(8 * target.size())) {
    const auto length =
        static_cast<size_t>(std::max<ssize_t>(readlinkat(directory, path.c_str(), target.data(), target.size()), 0));
    if (length < target.size()) return target.erase(length);
  }
}

std::string read_link(const std::string& path) {
  std::string target = link_target_at(AT_FDCWD, path);
  if (target.empty()) require(-1, "read the symlink", path.c_str());
  return target;
}

std::optional<std::vector<DirectoryEntry>> list_entries_at(int directory, const char* path) {
  const Fd opened = open_at(directory, path, O_RDONLY | O_DIRECTORY);
  std::vector<DirectoryEntry> entries;
  alignas(dirent) char buffer[8192];
  long length = opened.get();
  while (length >= 0 && (length = kernel::call(SYS_getdents64, opened.get(), buffer, sizeof buffer)) > 0) {
    for (const char* at = buffer; at < buffer + length;) {
      const auto* entry = reinterpret_cast<const dirent*>(at);
      at += entry->d_reclen;
      const std::string_view name = entry->d_name;
      if (name == "." || name == "..") continue;
      struct stat status {
        .st_mode = static_cast<mode_t>(DTTOIF(entry->d_type))
      };
      if (entry->d_type == DT_UNKNOWN && fstatat(opened.get(), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        absent_because(errno, entry->d_name);
      entries.push_back({std::string(name), status.st_mode & S_IFMT});
    }
  }
  if (length < 0) return absent_because(static_cast<int>(-length), path);
  std::sort(entries.begin(), entries.end(), [](const auto& a, const auto& b) { return a.name < b.name; });
  return entries;
}

std::optional<std::vector<std::string>> list_directory(const std::string& path) {
  auto entries = list_entries(path);
  if (!entries) return std::nullopt;
  std::vector<std::string> names;
  for (DirectoryEntry& entry : *entries) names.push_back(std::move(entry.name));
  return names;
}

std::vector<std::string> make_directories(const std::string& path, mode_t mode) {
  std::vector<std::string> made;
  int result = mkdir(path.c_str(), mode);
  // More than once, because an empty parent may be removed by whoever else made it.
  for (int tries = 3; tries > 0 && result != 0 && errno == ENOENT && path != "/"; --tries) {
    made = make_directories(std::string(parent_of(path)), mode);
    result = mkdir(path.c_str(), mode);
  }
  if (result != 0 && errno == EEXIST) return made;
  require(result, "create the directory", path.c_str());
  made.push_back(path);
  return made;
}

void make_directory_like(const std::string& path, const struct stat& original) {
  if (make_directories(path, S_IRWXU).empty()) return;
  // EINVAL is an owner whom this user namespace does not know.
  if (geteuid() == 0 && chown(path.c_str(), original.st_uid, original.st_gid) != 0 && errno != EINVAL)
    require(-1, "give away", path.c_str());
  require(chmod(path.c_str(), (original.st_mode & kModeBits) | S_IRWXU), "set the mode of", path.c_str());
}

void replace_file(const std::string& path, std::string_view content, mode_t mode) {
  const std::string draft = text_of("{}.{}.new", path, gettid());
  unlink(draft.c_str());
  const Fd file = open_path(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL, mode);
  long result = file.valid() ? write_all(file.get(), content) : file.get();
  if (result >= 0) result = kernel::call(SYS_fsync, file.get());
  if (result >= 0 && rename(draft.c_str(), path.c_str()) != 0) result = -errno;
  if (result < 0) unlink(draft.c_str());
  require(check(result, "write", path.c_str()));
}

void write_new_file(const std::string& path, std::string_view content) {
  const Fd file = open_path(path.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0600);
  require(check(file.valid() ? write_all(file.get(), content) : file.get(), "write", path.c_str()));
}

Fd make_placeholder() { return Fd(kernel::call(SYS_epoll_create1, O_CLOEXEC)); }

std::pair<Fd, Fd> make_pipe() {
  int ends[2];
  require(pipe2(ends, O_CLOEXEC), "make a pipe");
  return {Fd(ends[0]), Fd(ends[1])};
}

std::pair<Fd, Fd> make_socket_pair(int type) {
  int ends[2];
  require(socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends), "make a socket pair");
  return {Fd(ends[0]), Fd(ends[1])};
}

bool is_ready(int fd, short wanted, int milliseconds) {
  pollfd watched{fd, wanted, 0};
  return poll(&watched, 1, milliseconds) > 0;
}

bool is_mount_root(int fd) {
  struct statx file {};
  return kernel::call(SYS_statx, fd, "", AT_EMPTY_PATH, 0, &file) == 0 &&
         (file.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

std::string path_of_descriptor(int fd) { return "/proc/self/fd/" + std::to_string(fd); }

std::optional<std::string> known_working_directory() {
  char path[PATH_MAX];
  return getcwd(path, sizeof path) != nullptr ? std::optional<std::string>(path) : std::nullopt;
}

std::string working_directory() {
  auto directory = known_working_directory();
  if (!directory) require(-1, "find the working directory");
  return std::move(directory).value();
}

std::string absolute(std::string_view path) {
  return join_path(path.starts_with('/') ? std::string() : working_directory(), path);
}

}  // namespace sbx
