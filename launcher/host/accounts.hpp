// Users and groups by name or number.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

namespace sbx {

struct Account {
  uid_t uid = 0;
  gid_t gid = 0;

  friend bool operator==(const Account&, const Account&) = default;
};

// A number that belongs to nobody gets the group of the same number. An unknown name throws.
Account find_user(const std::string& name_or_number);
gid_t find_group(const std::string& name_or_number);

}  // namespace sbx
