// What a grant would give away that whoever pastes it should know of.
#pragma once

#include "query/file_rules.hpp"

namespace sbx::query {

class Exposure {
 public:
  // What `rules` hide stays hidden beneath a grant. Without them nothing does.
  explicit Exposure(const Machine& machine, const FileRules* rules = nullptr);

  // A phrase that follows "this", or nothing.
  std::string of(const std::string& named, Permissions permissions);

  // Whether `system` grants it; and whether as one of the programs and libraries, which hold nothing private.
  bool is_systems(std::string_view path, Permissions permissions) const;
  bool is_among_programs(std::string_view path) const { return is_systems(path, Permission::execute); }

 private:
  const std::string& credentials_in(const std::string& directory);
  std::optional<std::string> obeyed_at(const std::string& path);

  Resolver resolver_;
  const FileRules* rules_;
  std::map<std::string, Permissions, PathOrder> system_;
  std::optional<std::map<std::string, HiddenPath, PathOrder>> credentials_;
  std::map<std::string, std::string> credentials_in_;
  std::optional<std::set<std::string>> obeyed_;
};

}  // namespace sbx::query
