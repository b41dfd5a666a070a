// The policy file that `learn` writes.
#pragma once

#include "observe/generalise.hpp"
#include "plan/plan.hpp"
#include "policy/json.hpp"
#include "query/coverage.hpp"
#include "query/remedy.hpp"

namespace sbx::observe {

class Draft {
 public:
  // Reads the file if it exists, and the bases, which are profiles or files. `flags` is what the other options ask for.
  // Mistakes in them throw here, before the run.
  Draft(std::string file, std::vector<std::string> bases, const Policy& flags, Surroundings surroundings);

  // Whether there is no policy to add to, so that all that is not added is denied.
  bool starts_from_nothing() const { return starts_from_nothing_; }

  // Adds what the document and its bases lack, and returns warnings.
  std::vector<std::string> add(Usage usage, bool has_port_rules);

  // What add() has added, as flags.
  const query::Remedy& added() const { return added_; }

  // Returns where it has put the old file, if that had comments, which the new one lacks.
  std::optional<std::string> save() const;

 private:
  // For the object `serving` of another.
  explicit Draft(const Draft& whole, const Usage& usage);

  void add_serving(Usage& usage);
  void check_serving(const std::optional<json::Value>& before);
  void add_flags(const Policy& flags);
  Plan known_plan() const;
  Promises refused_among(Promises wanted) const;
  void add_promises(Promises promises, const kernel::SyscallSet& calls);
  void add_paths(const PathUses& rules, const query::Coverage& coverage);
  void add_network(const Usage& usage, bool has_port_rules);

  std::string file_;
  Surroundings surroundings_;
  json::Value document_ = json::Value::object();
  Policy known_;  // the document, merged with its bases
  bool starts_from_nothing_ = true;
  bool is_part_ = false;
  bool leaves_out_paths_ = false;
  std::string old_text_;
  query::Remedy added_;
  std::vector<std::string> warnings_;
};

}  // namespace sbx::observe
