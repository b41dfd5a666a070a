// Shares a confinement out between seccomp and Landlock, for a given Landlock ABI.
#pragma once

#include "confine/confinement.hpp"
#include "landlock/access.hpp"
#include "seccomp/filter.hpp"

namespace sbx {

struct Layers {
  seccomp::Selection selection;
  landlock::Access handled;
  uint64_t withheld = 0;  // file rights that no promise covers: path rules do not give them
};

// With `for_loader`, the layers of stage 1 before a dynamic program. ABI 0 stands for no Landlock.
Layers layers_for(const Confinement& confinement, int landlock_abi, bool for_loader = false);

uint64_t rights_of(Permissions permissions, Grantor grantor, uint64_t withheld);

seccomp::FilterSpec filter_for(const Confinement& confinement, const Layers& layers);

}  // namespace sbx
