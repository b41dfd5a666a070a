#include "host/loader_cache.hpp"

#include <cstdint>
#include <cstring>

namespace sbx {
namespace {

constexpr std::string_view kMagic = "glibc-ld.so.cache1.1";
constexpr size_t kHeaderSize = 48;
constexpr size_t kEntrySize = 24;
constexpr size_t kNameField = 4;
constexpr size_t kPathField = 8;

uint32_t word_at(std::string_view bytes, size_t offset) {
  uint32_t word = 0;
  std::memcpy(&word, bytes.data() + offset, sizeof word);
  return word;
}

}  // namespace

std::vector<std::string> look_up_in_loader_cache(std::string_view cache, std::string_view name) {
  // Before glibc 2.32 a table in an older format came first. String offsets count from the newer header.
  const size_t start = cache.find(kMagic);
  if (start == std::string_view::npos || cache.size() - start < kHeaderSize) return {};
  cache.remove_prefix(start);
  const size_t count = word_at(cache, kMagic.size());
  if (count > (cache.size() - kHeaderSize) / kEntrySize) return {};

  const auto string_at = [&](size_t field) {
    return cache.substr(std::min<size_t>(word_at(cache, field), cache.size()));
  };
  std::vector<std::string> paths;
  for (size_t entry = kHeaderSize; entry < kHeaderSize + count * kEntrySize; entry += kEntrySize) {
    const std::string_view key = string_at(entry + kNameField);
    if (key.size() <= name.size() || key[name.size()] != '\0' || !key.starts_with(name)) continue;
    const std::string_view path = string_at(entry + kPathField);
    paths.emplace_back(path.substr(0, path.find('\0')));
  }
  return paths;
}

}  // namespace sbx
