#include "util/content.hpp"

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "util/error.hpp"
#include "util/files.hpp"

namespace sbx {
namespace {

constexpr size_t kChunk = size_t{1} << 16;

void copy_range(int from, int to, off_t start, off_t end, const char* name) {
  while (start < end && require(sendfile(to, from, &start, static_cast<size_t>(end - start)), "copy", name) > 0)
    continue;
}

}  // namespace

void copy_content(int from, int to, const std::string& name) {
  constexpr off_t kBlock = 512;
  struct stat file {};
  require(fstat(from, &file), "examine", name.c_str());
  if (!S_ISREG(file.st_mode)) fail("{} is no longer a regular file", name);
  if (file.st_size == 0 || ioctl(to, FICLONE, from) == 0) return;
  if (file.st_blocks * kBlock >= file.st_size) return copy_range(from, to, 0, file.st_size, name.c_str());
  for (off_t start = 0, end = 0; (start = lseek(from, end, SEEK_DATA)) >= 0;) {
    end = require(lseek(from, start, SEEK_HOLE), "copy", name.c_str());
    require(lseek(to, start, SEEK_SET), "copy", name.c_str());
    copy_range(from, to, start, end, name.c_str());
  }
  if (errno != ENXIO) require(-1, "copy", name.c_str());
  require(ftruncate(to, file.st_size), "copy", name.c_str());
}

void copy_to_new_file(const Fd& from, const std::string& path) {
  require(check(from.get(), "open the original of", path.c_str()));
  const Fd to = open_path(path.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0600);
  require(check(to.get(), "write", path.c_str()));
  copy_content(from.get(), to.get(), path);
}

Fd open_despite_mode(int directory, const char* name) {
  Fd file = open_at(directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  if (file.error() != EACCES) return file;
  const Fd closed = open_at(directory, name, O_PATH | O_NOFOLLOW);
  const std::string handle = path_of_descriptor(closed.get());
  const auto before = status_of(handle);
  if (!before || !S_ISREG(before->st_mode) || chmod(handle.c_str(), before->st_mode | S_IRUSR) != 0) return file;
  file = open_path(handle.c_str(), O_RDONLY);
  require(chmod(handle.c_str(), before->st_mode), "set the mode of", name);
  return file;
}

bool starts_alike(int file, int other, const std::string& name) {
  for (;;) {
    const std::string chunk = read_up_to(file, kChunk, name);
    const std::string other_chunk = read_up_to(other, kChunk, name);
    if (chunk.size() < kChunk || chunk != other_chunk)
      return chunk.starts_with(other_chunk) || other_chunk.starts_with(chunk);
  }
}

bool has_same_content(int file, int other, const std::string& name) {
  for (;;) {
    const std::string chunk = read_up_to(file, kChunk, name);
    if (chunk != read_up_to(other, kChunk, name)) return false;
    if (chunk.empty()) return true;
  }
}

}  // namespace sbx
