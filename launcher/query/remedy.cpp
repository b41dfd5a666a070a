#include "query/remedy.hpp"

#include "policy/words.hpp"
#include "util/format.hpp"
#include "util/quoting.hpp"
#include "util/strings.hpp"

namespace sbx::query {

Remedy& Remedy::operator|=(const Remedy& other) {
  promises |= other.promises;
  for (const auto& [path, permissions] : other.paths) paths[path] |= permissions;
  flags.insert(other.flags.begin(), other.flags.end());
  other.calls.for_each([this](kernel::SyscallId call) { calls.add(call); });
  if (advice.empty()) advice = other.advice;
  return *this;
}

std::string Remedy::as_flags() const {
  std::vector<std::string> words;
  if (!promises.empty()) words.push_back("-p " + shell_word(join(promise_names(promises), " ")));
  std::set<std::string> others = flags;
  for (const std::string_view name : syscall_names(calls)) others.insert(text_of("--allow-syscall {}", name));
  words.insert(words.end(), others.begin(), others.end());
  for (const auto& [path, permissions] : paths)
    words.push_back("-v " + shell_word(permission_letters(permissions) + ':' + path));
  return join(words, " ");
}

}  // namespace sbx::query
