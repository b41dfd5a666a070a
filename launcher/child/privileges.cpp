#include "child/privileges.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>

#include <algorithm>

#include "kernel/call.hpp"
#include "util/error.hpp"

namespace sbx::child {
namespace {

using kernel::call;

Status check_libcap(int result, const char* action) { return check(result == 0 ? 0 : -errno, action); }

// libc's wrappers would signal the parent's threads, whose memory this process may share.
Status become(const Account& account) {
  SBX_TRY(check(call(SYS_prctl, PR_SET_KEEPCAPS, 1, 0, 0, 0), "keep capabilities across the change of ids"));
  SBX_TRY(check(call(SYS_setgroups, 0, nullptr), "drop the supplementary groups"));
  SBX_TRY(check(call(SYS_setresgid, account.gid, account.gid, account.gid), "change the gid"));
  return check(call(SYS_setresuid, account.uid, account.uid, account.uid), "change the uid");
}

}  // namespace

Privileges::Privileges(const Credentials& plan) : plan_(plan), kept_(cap_init(), cap_free) {
  if (!kept_) require(-1, "allocate a capability set");
  for (cap_value_t capability = 0; capability < cap_max_bits(); ++capability) {
    if (!keeps(capability)) continue;
    for (const cap_flag_t set : {CAP_EFFECTIVE, CAP_PERMITTED, CAP_INHERITABLE}) {
      require(cap_set_flag(kept_.get(), set, 1, &capability, CAP_SET), "keep a capability");
    }
  }
}

Status Privileges::drop() const {
  // Where the bounding set cannot be emptied, no_new_privs still keeps exec from granting anything.
  for (cap_value_t capability = 0; plan_.drop_bounding_set && capability < cap_max_bits(); ++capability) {
    if (!keeps(capability)) SBX_TRY(check_libcap(cap_drop_bound(capability), "empty the capability bounding set"));
  }
  if (plan_.account) SBX_TRY(become(*plan_.account));
  SBX_TRY(check_libcap(cap_set_proc(kept_.get()), "drop capabilities"));
  // Only ambient capabilities outlast exec.
  for (cap_value_t capability = 0; plan_.capabilities != 0 && capability < cap_max_bits(); ++capability) {
    if (keeps(capability)) SBX_TRY(check_libcap(cap_set_ambient(capability, CAP_SET), "keep a capability across exec"));
  }
  return {};
}

Status set_limits(std::span<const ResourceLimit> limits, unsigned helpers) {
  for (const auto& [resource, value] : limits) {
    rlimit limit{};
    SBX_TRY(check(call(SYS_prlimit64, 0, resource, nullptr, &limit), "read a limit"));
    limit.rlim_cur = limit.rlim_max =
        std::min<rlim_t>(limit.rlim_max, value + (resource == RLIMIT_NPROC ? helpers : 0));
    SBX_TRY(check(call(SYS_prlimit64, 0, resource, &limit, nullptr), "set a limit"));
  }
  return {};
}

}  // namespace sbx::child
