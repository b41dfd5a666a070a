// Reads what the kernel and the loader will read in an ELF file. The file may be hostile.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sbx {

inline constexpr std::string_view kElfMagic = "\177ELF";

struct Elf {
  bool position_independent = false;  // true of every shared library
  std::string interpreter;            // empty for a static program
  std::vector<std::string> needed;    // each library that it makes the loader load: filtees and auditors too
  std::optional<std::string> rpath;
  std::optional<std::string> runpath;
};

// Throws, with the reason but without the file's name, if it is malformed or for another ABI.
Elf read_elf(int fd, uint64_t size);

}  // namespace sbx
