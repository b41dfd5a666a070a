// A file in memory that one process appends to and another reads. The reader needs no descriptor for it.
#pragma once

#include <atomic>
#include <string_view>

#include "kernel/fd.hpp"

namespace sbx {

// The limit on a file's size holds for these too, and raises SIGXFSZ.
bool fits_file_size_limit(size_t size);

// Sealed, so that it stays as it is. Throws if it is larger than a file may be.
Fd file_in_memory(const char* name, std::string_view content, unsigned flags = 0);

class Spool {
 public:
  static constexpr size_t kEmptySize = sizeof(uint64_t);

  static Fd make_file();

  explicit Spool(int file);
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool();

  size_t size() const { return length_->load(); }

  // Readers see all of it or none. Returns 0 or a negated errno.
  long append(int file, std::string_view bytes);

  // Valid until the next call.
  std::string_view content();

 private:
  std::atomic<uint64_t>* length_;  // the start of the mapping; the bytes follow
  size_t mapped_ = kEmptySize;
};

}  // namespace sbx
