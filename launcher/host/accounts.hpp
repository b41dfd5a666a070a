// Users and groups by name or number.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace sbx {

struct Account {
  uid_t uid = 0;
  gid_t gid = 0;

  friend bool operator==(const Account&, const Account&) = default;
};

// A number that belongs to nobody gets the group of the same number. An unknown name throws.
Account find_user(const std::string& name_or_number);
gid_t find_group(const std::string& name_or_number);

// Whether the text of /etc/passwd or /etc/group has an entry for it.
bool lists_id(std::string_view database, uint32_t id);

// The entry's line, without the password's field. Empty if there is none.
std::string ask_name_service(const std::string& database, uint32_t id);

}  // namespace sbx
