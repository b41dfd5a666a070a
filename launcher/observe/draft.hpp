// The policy file that `learn` writes.
#pragma once

#include "observe/generalise.hpp"
#include "policy/json.hpp"

namespace sbx::observe {

class Draft {
 public:
  // Reads the file if it exists, and the bases, which are profiles or files. Mistakes in them throw here, before the
  // run.
  Draft(std::string file, std::vector<std::string> bases);

  // Adds what the document and its bases lack, and returns warnings.
  std::vector<std::string> add(const Usage& usage, const Surroundings& surroundings, bool has_port_rules);

  void save() const;

 private:
  void add_promises(Promises promises, const kernel::SyscallSet& calls);
  void add_paths(const Generalised& found, const Surroundings& surroundings);
  void add_ports(const Usage& usage);

  std::string file_;
  json::Value document_ = json::Value::object();
  Policy known_;  // the document, merged with its bases
  bool starts_from_nothing_ = true;
};

}  // namespace sbx::observe
