#include "observe/remedy.hpp"

#include "policy/words.hpp"
#include "util/quoting.hpp"
#include "util/strings.hpp"

namespace sbx::observe {

Remedy& Remedy::operator|=(const Remedy& other) {
  promises |= other.promises;
  for (const auto& [path, permissions] : other.paths) paths[path] |= permissions;
  flags.insert(other.flags.begin(), other.flags.end());
  if (advice.empty()) advice = other.advice;
  return *this;
}

std::string Remedy::as_flags() const {
  std::vector<std::string> words;
  if (!promises.empty()) words.push_back("-p " + shell_word(join(promise_names(promises), " ")));
  words.insert(words.end(), flags.begin(), flags.end());
  for (const auto& [path, permissions] : paths)
    words.push_back("-v " + shell_word(permission_letters(permissions) + ':' + path));
  return join(words, " ");
}

}  // namespace sbx::observe
