#include "util/environment.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "util/path.hpp"

namespace sbx {
namespace {

bool defines(std::string_view entry, std::string_view name) {
  return entry.size() > name.size() && entry[name.size()] == '=' && entry.starts_with(name);
}

std::optional<std::string> absolute_variable(const std::string& name) {
  const auto value = variable(name);
  if (!value || !value->starts_with('/')) return std::nullopt;
  return join_path("/", *value);
}

std::optional<std::string> xdg_directory(const std::string& name, std::string_view under_home) {
  if (const auto base = absolute_variable(name)) return join_path(*base, "sbx");
  if (const auto home = home_directory()) return join_path(join_path(*home, under_home), "sbx");
  return std::nullopt;
}

}  // namespace

std::optional<std::string> variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::optional<std::string> home_directory() { return absolute_variable("HOME"); }

std::optional<std::string> temporary_directory() { return absolute_variable("TMPDIR"); }

std::vector<std::string> temporary_directories() {
  std::vector<std::string> paths{"/tmp", "/var/tmp"};
  if (auto chosen = temporary_directory()) paths.push_back(std::move(*chosen));
  return paths;
}

std::optional<std::string> config_directory() { return xdg_directory("XDG_CONFIG_HOME", ".config"); }

std::optional<std::string> state_directory() { return xdg_directory("XDG_STATE_HOME", ".local/state"); }

std::optional<std::string> data_directory() { return xdg_directory("XDG_DATA_HOME", ".local/share"); }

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
