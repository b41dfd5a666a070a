// What the supervisor and sbx-http agree on. They are of one build.
//
// The supervisor sends frames: the rules, the secrets, the certificates to trust, and Java's trust stores. If any
// host's TLS is opened, sbx-http answers with its authority's certificate, and each of those stores with that added.
#pragma once

#include <malloc.h>

#include <fcntl.h>
#include <sys/stat.h>

#include <string>

#include "util/format.hpp"

namespace sbx::http {

inline constexpr const char* kProgramName = "sbx-http";

// Its descriptors.
inline constexpr int kSetupFd = 3;
inline constexpr int kEventsFd = 4;       // to the supervisor; the values of secrets that have changed come back
inline constexpr int kConnectionsFd = 5;  // from the relay

// The frame of the secrets is words: whether it is an audit, and then these for each.
struct SecretValue {
  std::string name;
  std::string placeholder;
  std::string value;  // empty while its file cannot be used
  std::string stamp;  // of its file, before it was read
};
inline constexpr size_t kWordsPerSecret = 4;

// A shorter secret may well turn up in other text by chance.
inline constexpr size_t kShortestToLookFor = 8;

// Differs when the file may have changed. With that flag, the promise stdio is enough.
inline std::string stamp_of(const std::string& path) {
  struct stat file {};
  if (path.empty() || fstatat(AT_FDCWD, path.c_str(), &file, AT_EMPTY_PATH) != 0) return "none";
  return text_of("{}:{}:{}:{}.{}", file.st_dev, file.st_ino, file.st_size, file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
}

// Trust stores and bodies are copied in large pieces, and fresh pages for each copy would cost more than the copying.
inline void keep_freed_memory() {
#ifdef __GLIBC__
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 8 << 20);
#endif
}

}  // namespace sbx::http
