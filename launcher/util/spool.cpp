#include "util/spool.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "util/error.hpp"

namespace sbx {
namespace {

std::atomic<uint64_t>* as_length(void* mapping) {
  if (mapping == MAP_FAILED) require(-1, "map a file in memory");
  return static_cast<std::atomic<uint64_t>*>(mapping);
}

}  // namespace

bool fits_file_size_limit(size_t size) {
  rlimit most{};
  return getrlimit(RLIMIT_FSIZE, &most) == 0 && most.rlim_cur >= size;
}

Fd file_in_memory(const char* name, std::string_view content, unsigned flags) {
  if (!fits_file_size_limit(content.size())) require(Status{"keep in memory", name, EFBIG});
  Fd file(require(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING | flags), "make a file in memory"));
  require(check(write_all(file.get(), content), "keep in memory", name));
  require(fcntl(file.get(), F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW), "seal", name);
  require(lseek(file.get(), 0, SEEK_SET), "rewind", name);
  return file;
}

Fd Spool::make_file() {
  if (!fits_file_size_limit(kEmptySize)) require(Status{"make a file in memory", nullptr, EFBIG});
  Fd file(require(memfd_create("sbx-spool", MFD_CLOEXEC), "make a file in memory"));
  require(ftruncate(file.get(), kEmptySize), "make a file in memory");
  return file;
}

Spool::Spool(int file) : length_(as_length(mmap(nullptr, kEmptySize, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0))) {}

Spool::~Spool() { munmap(length_, mapped_); }

long Spool::append(int file, std::string_view bytes) {
  if (lseek(file, static_cast<off_t>(kEmptySize + size()), SEEK_SET) < 0) return -errno;
  const long result = write_all(file, bytes);
  if (result == 0) *length_ += bytes.size();
  return result;
}

std::string_view Spool::content() {
  const size_t length = size();
  if (kEmptySize + length > mapped_) {
    length_ = as_length(mremap(length_, mapped_, kEmptySize + length, MREMAP_MAYMOVE));
    mapped_ = kEmptySize + length;
  }
  return {reinterpret_cast<const char*>(length_ + 1), length};
}

}  // namespace sbx
