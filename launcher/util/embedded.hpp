// Files that the launcher carries inside itself, so that a lone copy works. embed.py defines these functions.
#pragma once

#include <span>
#include <string_view>

namespace sbx {

struct EmbeddedFile {
  std::string_view name;  // without directory or suffix
  std::string_view content;
};

std::span<const EmbeddedFile> embedded_profiles();
std::span<const EmbeddedFile> embedded_libraries();

inline std::string_view embedded_injector() { return embedded_libraries().front().content; }

}  // namespace sbx
