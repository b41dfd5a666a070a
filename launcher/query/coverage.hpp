// What a plan's Landlock rules allow at a path, without asking the kernel.
#pragma once

#include "host/machine.hpp"
#include "plan/process_plan.hpp"
#include "util/path.hpp"

namespace sbx::query {

class Coverage {
 public:
  explicit Coverage(const ProcessPlan& plan, const Machine& machine);

  // The file behind an inherited descriptor can be opened again, in the mode that it has.
  void add_inherited(const std::string& path, Permissions mode);

  // The part of `wanted` that Landlock would refuse.
  Permissions lacking(std::string_view path, Permissions wanted, bool is_directory, bool loading) const;

  // What the policy's own rules give, whatever the promises make of it.
  Permissions by_rules(std::string_view path) const;

  // What a new rule for the path has to say so as to add `wanted`, and take nothing away.
  Permissions rule_to_add(std::string_view path, Permissions wanted) const;

  bool can_connect(std::string_view socket) const;

 private:
  void add(const std::string& path, Permissions permissions, Grantor grantor);
  uint64_t rights_at(std::string_view path, bool loading) const;

  uint64_t handled_;
  uint64_t withheld_;
  std::map<std::string, Permissions, PathOrder> rules_;
  std::map<std::string, uint64_t, PathOrder> rights_;
  std::map<std::string, uint64_t, PathOrder> loaders_rights_;
};

}  // namespace sbx::query
