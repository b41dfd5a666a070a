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

  Status drop() const;

 private:
  const Plan& plan_;
  std::unique_ptr<std::remove_pointer_t<cap_t>, int (*)(void*)> kept_;
};

}  // namespace sbx::child
