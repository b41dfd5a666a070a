// The pipe through which make shares out its job slots. A build that loses it runs one job at a time.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/machine.hpp"
#include "policy/policy.hpp"

namespace sbx {

struct Jobserver {
  std::vector<int> descriptors;     // up to make 4.3
  std::optional<std::string> fifo;  // from make 4.4 on

  bool exists() const { return fifo || !descriptors.empty(); }
};

// The one that the program's variables name, if it may start others. A variable must not open anything else, so what it
// names has to be just what make would have made.
Jobserver find_jobserver(const Policy& policy, const Environment& environment, const Machine& machine);

}  // namespace sbx
