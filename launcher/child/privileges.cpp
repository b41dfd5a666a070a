#include "child/privileges.hpp"

#include "util/error.hpp"

namespace sbx::child {
namespace {

Status check_libcap(int result, const char* action) { return check(result == 0 ? 0 : -errno, action); }

}  // namespace

Privileges::Privileges(const Plan& plan) : plan_(plan), kept_(cap_init(), cap_free) {
  if (!kept_) require(-1, "allocate a capability set");
}

Status Privileges::drop() const {
  // Where the bounding set cannot be emptied, no_new_privs still keeps exec from granting anything.
  for (cap_value_t capability = 0; plan_.drop_bounding_set && capability < cap_max_bits(); ++capability) {
    SBX_TRY(check_libcap(cap_drop_bound(capability), "empty the capability bounding set"));
  }
  return check_libcap(cap_set_proc(kept_.get()), "drop capabilities");
}

}  // namespace sbx::child
