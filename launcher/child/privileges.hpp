#pragma once

#include <sys/capability.h>

#include <memory>
#include <span>

#include "base/status.hpp"
#include "plan/process_plan.hpp"

namespace sbx::child {

// libcap allocates its sets, so they are made before the clone.
class Privileges {
 public:
  explicit Privileges(const Credentials& plan);

  // Changes the ids, and drops the capabilities that the plan does not keep.
  Status drop() const;

 private:
  bool keeps(cap_value_t capability) const { return (plan_.capabilities >> capability & 1) != 0; }

  const Credentials& plan_;
  std::unique_ptr<std::remove_pointer_t<cap_t>, int (*)(void*)> kept_;
};

// `helpers` are processes of sbx's that the kernel counts along with the program's.
Status set_limits(std::span<const ResourceLimit> limits, unsigned helpers);

}  // namespace sbx::child
