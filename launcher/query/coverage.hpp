// What a plan's Landlock rules give at a path, without asking the kernel.
#pragma once

#include "host/machine.hpp"
#include "plan/process_plan.hpp"
#include "util/path.hpp"

namespace sbx::query {

class Coverage {
 public:
  struct Rule {
    std::string path;
    Permissions permissions;
    Grantor grantor = Grantor::rule;
    std::string label;

    // As in "rw on /srv (p.json:3)".
    std::string text() const;
  };

  explicit Coverage(const ProcessPlan& plan, const Machine& machine);

  // The file behind an inherited descriptor can be opened again, in the mode that it has.
  void add_inherited(const std::string& path, Permissions mode);

  // What the policy's rules and views give, whatever the promises make of it.
  Permissions by_rules(std::string_view path) const;
  // What is given even without rpath, wpath or cpath.
  Permissions by_promises(std::string_view path, bool loading) const;
  // Of the policy's rule for this very path.
  Permissions own(std::string_view path) const;

  // Those at and above the path, the nearest first.
  std::vector<const Rule*> rules_over(std::string_view path) const;

  // The fewest letters that a new rule needs so as to add `wanted` and take nothing away. It replaces the path's own
  // rule, and would make it read-only without a w or a c, which matters if it `is_writable` now.
  Permissions rule_to_add(std::string_view path, Permissions wanted, bool is_writable) const;

  bool can_connect(std::string_view socket) const;

 private:
  void add(Rule rule);

  bool judges_connecting_;
  std::map<std::string, std::vector<Rule>, PathOrder> rules_;
};

}  // namespace sbx::query
