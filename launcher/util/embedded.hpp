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
std::span<const EmbeddedFile> embedded_agents();
std::span<const EmbeddedFile> embedded_known_files();
std::span<const EmbeddedFile> embedded_libraries();
std::span<const EmbeddedFile> embedded_launcher();  // only in the library

// libsbinject.so, and its builds for stage 2 alone and for `serving`.
inline std::string_view embedded_injector() { return embedded_libraries()[0].content; }
inline std::string_view embedded_stage_two() { return embedded_libraries()[1].content; }
inline std::string_view embedded_serving_injector() { return embedded_libraries()[2].content; }

}  // namespace sbx
