#include "confine/environment.hpp"

#include <elf.h>

namespace sbx {
namespace {

constexpr std::string_view kPreloadSeparators = ": ";

char* value_if_named(char* entry, std::string_view name) {
  for (const char letter : name) {
    if (*entry++ != letter) return nullptr;
  }
  return *entry == '=' ? entry + 1 : nullptr;
}

// So that /proc/PID/environ does not show it either.
void wipe(char* text) {
  while (*text != '\0') *text++ = '\0';
}

bool is_injector(std::string_view path, std::string_view name = kInjectorName) {
  while (path.find('/') != std::string_view::npos) take_field(path, "/");
  return take_prefix(path, name);
}

void erase(char* from, const char* to) {
  while (*to != '\0') *from++ = *to++;
  wipe(from);
}

// The launcher's value is [SANITIZER:][USER'S VALUE:]INJECTOR INJECTOR… Returns false if the user had none.
bool restore_launchers_preloads(char* value, Preloads made_by) {
  if (made_by == Preloads::launchers_and_first) {
    std::string_view rest = value;
    take_field(rest, ":");
    erase(value, rest.data());
  }
  const size_t last = std::string_view(value).rfind(':');
  if (last == std::string_view::npos) return false;
  wipe(value + last);
  return true;
}

bool remove_injector_by_name(char* value) {
  for (char* entry = value; *entry != '\0';) {
    std::string_view rest = entry;
    if (!is_injector(take_field(rest, kPreloadSeparators))) {
      entry += rest.data() - entry;
    } else {
      erase(rest.empty() && entry != value ? --entry : entry, rest.data());
    }
  }
  return *value != '\0';
}

bool stays(char* entry, Preloads made_by) {
  if (value_if_named(entry, wire::kVariable) != nullptr) return false;
  char* preloads = value_if_named(entry, kPreloadVariable);
  if (preloads == nullptr) return true;
  return made_by == Preloads::users ? remove_injector_by_name(preloads) : restore_launchers_preloads(preloads, made_by);
}

}  // namespace

char* find_variable(char** environment, std::string_view name) {
  for (; *environment != nullptr; ++environment) {
    if (char* value = value_if_named(*environment, name)) return value;
  }
  return nullptr;
}

bool preloads_injector(std::string_view preloads, std::string_view name) {
  while (!preloads.empty()) {
    if (is_injector(take_field(preloads, kPreloadSeparators), name)) return true;
  }
  return false;
}

void keep_only_serving_part(char** environment, std::string_view part) {
  char* at = find_variable(environment, wire::kVariable) - wire::kVariable.size() - 1;
  for (const char letter : serving::kVariable) *at++ = letter;
  *at++ = '=';
  erase(at, part.data());
}

void scrub_environment(char** environment, Preloads made_by) {
  char** kept = environment;
  char** entry = environment;
  for (; *entry != nullptr; ++entry) {
    if (stays(*entry, made_by)) {
      *kept++ = *entry;
    } else {
      wipe(*entry);
    }
  }
  // Go finds the auxiliary vector by walking past the terminator, and libc has noted where it is, so it can neither
  // move nor be cut off. A gap of two words reads as an entry to ignore; the launcher sees to it that there are two.
  const bool fits_an_entry = entry - kept == 2;
  for (char** gap = kept; gap != entry; ++gap) *gap = nullptr;
  if (fits_an_entry) kept[1] = reinterpret_cast<char*>(AT_IGNORE);
}

}  // namespace sbx
