// Where a supervisor listens: at the abstract socket sbx/UID/NAME, which vanishes with it however it ends. Anybody can
// bind such an address, so it proves nothing, and one that another user holds is passed over for sbx/UID/NAME/RANDOM.
#pragma once

#include <sys/socket.h>

#include <optional>
#include <string>
#include <vector>

#include "kernel/fd.hpp"

namespace sbx::control {

// Throws unless a user may give a sandbox that name.
void require_valid_name(std::string_view name);
// STEM-PID.
std::string name_for_this_process(std::string_view stem);

// A user's name that one of their sandboxes has is refused. Holds the error if this process may not listen at all.
Fd listen_as(const std::string& name, bool is_users);

struct Address {
  std::string text;
  std::string name;
  std::string inode;
  std::optional<pid_t> owner;  // once it is known: a successor of that name is another sandbox
};

Address usual_address(const std::string& name);
// All that claim to be this user's.
std::vector<Address> listed_addresses();

// Invalid unless this user's own process listens there.
Fd connect_to(const Address& address, pid_t& listener);

std::optional<ucred> peer_of(int socket);

}  // namespace sbx::control
