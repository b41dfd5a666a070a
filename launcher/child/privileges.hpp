#pragma once

#include <sys/capability.h>

#include <memory>

#include "base/status.hpp"
#include "plan/plan.hpp"

namespace sbx::child {

// libcap allocates its sets, so they are made before the clone.
class Privileges {
 public:
  explicit Privileges(const Plan& plan);

  // Changes the ids, and drops the capabilities that the plan does not keep.
  Status drop() const;

 private:
  bool keeps(cap_value_t capability) const { return (plan_.capabilities >> capability & 1) != 0; }

  const Plan& plan_;
  std::unique_ptr<std::remove_pointer_t<cap_t>, int (*)(void*)> kept_;
};

Status set_limits(const Plan& plan);

}  // namespace sbx::child
