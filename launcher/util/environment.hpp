#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sbx {

// NAME=VALUE entries in their order.
class Environment {
 public:
  Environment() = default;
  explicit Environment(const char* const* entries);
  explicit Environment(std::vector<std::string> entries) : entries_(std::move(entries)) {}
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
