#pragma once

#include "host/accounts.hpp"
#include "kernel/fd.hpp"

namespace sbx::child {

// A user namespace for an idmapped mount, through which the files of `owner` seem to be those of `user`. It needs root,
// and allocates.
Fd make_id_mapping(const Account& owner, const Account& user);

}  // namespace sbx::child
