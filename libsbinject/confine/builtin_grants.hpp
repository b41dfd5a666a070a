// The files that come with every sandbox, and with the promises that name files.
#pragma once

#include <algorithm>
#include <span>

#include "base/status.hpp"
#include "confine/confinement.hpp"

namespace sbx {

struct BuiltinGrant {
  Promises promise;  // empty: always granted
  Permissions permissions;
  char path[32];
};

std::span<const BuiltinGrant> builtin_grants();

inline bool is_always_granted_path(std::string_view path) {
  return std::any_of(builtin_grants().begin(), builtin_grants().end(),
                     [&](const BuiltinGrant& grant) { return grant.promise.empty() && path == grant.path; });
}

template <typename Visit>
Status for_each_builtin_grant(Promises file_promises, Visit visit) {
  for (const BuiltinGrant& row : builtin_grants()) {
    if (file_promises.has(row.promise))
      SBX_TRY(visit(Grant{row.path, row.permissions, Grantor::promise, true, false, row.promise.empty()}));
  }
  return {};
}

}  // namespace sbx
