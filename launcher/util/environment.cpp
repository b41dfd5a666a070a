#include "util/environment.hpp"

#include <unistd.h>

#include <algorithm>

namespace sbx {
namespace {

bool defines(std::string_view entry, std::string_view name) {
  return entry.size() > name.size() && entry[name.size()] == '=' && std::equal(name.begin(), name.end(), entry.begin());
}

}  // namespace

Environment::Environment(const char* const* entries) {
  const char* const* end = entries;
  while (end != nullptr && *end != nullptr) ++end;
  entries_.assign(entries, end);
}

Environment Environment::of_this_process() { return Environment(environ); }

std::optional<std::string_view> Environment::get(std::string_view name) const {
  const auto found =
      std::find_if(entries_.rbegin(), entries_.rend(), [&](const std::string& entry) { return defines(entry, name); });
  if (found == entries_.rend()) return std::nullopt;
  return std::string_view(*found).substr(name.size() + 1);
}

void Environment::set(std::string_view name, std::string_view value) {
  std::string entry = std::string(name).append(1, '=').append(value);
  const auto position =
      std::find_if(entries_.begin(), entries_.end(), [&](const std::string& old) { return defines(old, name); }) -
      entries_.begin();
  unset(name);
  entries_.insert(entries_.begin() + position, std::move(entry));
}

void Environment::unset(std::string_view name) {
  std::erase_if(entries_, [&](const std::string& entry) { return defines(entry, name); });
}

}  // namespace sbx
