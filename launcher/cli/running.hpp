// For the commands that talk to a running sandbox.
#pragma once

#include "cli/commands.hpp"
#include "control/client.hpp"

namespace sbx::cli {

control::Client chosen_sandbox(const Arguments& arguments);

// Prints its notes and warnings. Throws if it is refused.
void put_request(const control::Address& sandbox, const control::Request& request);

}  // namespace sbx::cli
