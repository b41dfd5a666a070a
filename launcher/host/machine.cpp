#include "host/machine.hpp"

#include "util/path.hpp"

namespace sbx {

std::vector<std::string> Machine::temporary_directories() const {
  std::vector<std::string> paths{"/tmp", "/var/tmp"};
  if (auto chosen = temporary_directory()) paths.push_back(std::move(*chosen));
  return paths;
}

std::optional<std::string> Machine::absolute_variable(const std::string& name) const {
  const auto value = variable(name);
  if (!value || !value->starts_with('/')) return std::nullopt;
  return join_path("/", *value);
}

std::optional<std::string> Machine::xdg_directory(const std::string& name, std::string_view under_home) const {
  if (const auto base = absolute_variable(name)) return join_path(*base, "sbx");
  if (const auto home = home_directory()) return join_path(join_path(*home, under_home), "sbx");
  return std::nullopt;
}

}  // namespace sbx
