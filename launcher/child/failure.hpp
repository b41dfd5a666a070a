#pragma once

#include <cstdint>

#include "base/status.hpp"

namespace sbx::child {

struct [[nodiscard]] Failure {
  // In their order, but for the three kinds of mount that have remedies of their own.
  enum class Step : uint8_t {
    create_namespaces,  // nothing has changed yet
    set_up_namespaces,
    mount_proc,
    mount_overlay,
    open_mount_point,
    build_sandbox,
    install_filter,
    exec,  // the filter is in force
  };

  Step step = Step::build_sandbox;
  Status status;

  explicit operator bool() const { return !status.ok(); }
};

}  // namespace sbx::child
