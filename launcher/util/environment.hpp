#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sbx {

// A variable of this process. An empty one counts as missing: "${EMPTY}/" must not come to mean "/".
std::optional<std::string> variable(const std::string& name);

// $HOME, if it is an absolute path.
std::optional<std::string> home_directory();

// $TMPDIR, if it is an absolute path.
std::optional<std::string> temporary_directory();

// /tmp, /var/tmp and $TMPDIR.
std::vector<std::string> temporary_directories();

// sbx's own directory under an XDG base, such as $XDG_CONFIG_HOME or else ~/.config.
std::optional<std::string> config_directory();
std::optional<std::string> state_directory();
std::optional<std::string> data_directory();

// NAME=VALUE entries in their order.
class Environment {
 public:
  Environment() = default;
  explicit Environment(const char* const* entries);
  static Environment of_this_process();

  // The last entry of that name, which is the one that the loader honours.
  std::optional<std::string_view> get(std::string_view name) const;
  void set(std::string_view name, std::string_view value);
  void unset(std::string_view name);

  template <typename Predicate>
  void unset_if(Predicate has_name) {
    std::erase_if(entries_, [&](const std::string& entry) { return has_name(name_of(entry)); });
  }

  const std::vector<std::string>& entries() const { return entries_; }

  static std::string_view name_of(std::string_view entry) { return entry.substr(0, entry.find('=')); }

 private:
  std::vector<std::string> entries_;
};

}  // namespace sbx
