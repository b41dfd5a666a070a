#include "util/beneath.hpp"

#include "base/text.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/path.hpp"

namespace sbx {
namespace {

// Name by name, which needs no openat2 and has no limit on the length.
Fd descend(int start, std::string_view path) {
  Fd current = path.empty() ? open_at(start, ".", O_PATH | O_DIRECTORY) : Fd();
  while (!path.empty() && start >= 0) {
    current = open_at(start, std::string(take_field(path, "/")).c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW);
    start = current.get();
  }
  return current;
}

}  // namespace

Beneath::Beneath(std::string root)
    : root_(std::move(root)), top_(descend(open_path("/", O_PATH).get(), std::string_view(root_).substr(1))) {
  require(check(top_.get(), "open", root_.c_str()));
}

std::string Beneath::whole(std::string_view path) const { return join_path(root_, path); }

int Beneath::directory_of(std::string_view path) {
  const std::string_view wanted = path.substr(0, path.rfind('/') + 1);
  if (wanted.empty()) {
    current_ = {};  // the caller may be about to remove it
    return top_.get();
  }
  if (current_.valid() && wanted == current_path_) return current_.get();
  current_ = current_.valid() && wanted.starts_with(current_path_)
                 ? descend(current_.get(), wanted.substr(current_path_.size()))
                 : descend(top_.get(), wanted);
  current_path_ = wanted;
  return current_.get();
}

Fd Beneath::try_open(const std::string& path, int flags) {
  const int directory = directory_of(path);
  return directory < 0 ? Fd(directory)
                       : open_at(directory, last_name(path), flags | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
}

Fd Beneath::open(const std::string& path, int flags) {
  Fd file = try_open(path, flags);
  if (!file.valid()) require(check(file.get(), "open", whole(path).c_str()));
  return file;
}

std::optional<struct stat> Beneath::status_of(const std::string& path) {
  const int directory = directory_of(path);
  struct stat file {};
  if (directory >= 0 && fstatat(directory, last_name(path), &file, AT_SYMLINK_NOFOLLOW) == 0) return file;
  return absent_because(directory < 0 ? -directory : errno, path.c_str());
}

std::optional<std::string> Beneath::content_of(const std::string& path, const struct stat& file, size_t limit) {
  if (static_cast<size_t>(file.st_size) > limit) return std::nullopt;
  if (S_ISREG(file.st_mode)) return read_up_to(open(path, O_RDONLY).get(), limit, path);
  if (!S_ISLNK(file.st_mode)) return std::nullopt;
  std::string target = link_target_at(open(path, O_PATH).get(), "");
  if (target.empty()) require(-1, "read", whole(path).c_str());
  return target;
}

}  // namespace sbx
