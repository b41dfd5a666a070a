// The key `serving`: what is left of a policy once a process has begun to accept connections.
#pragma once

#include "policy/reader.hpp"

namespace sbx {

void read_serving(Reader& reader, const json::Value& value, Policy& policy);
json::Value write_serving(const Policy& policy);

// As a policy of its own, of calls and paths alone. A process that serves is under both.
Policy while_serving(const Policy& policy);

// Throws if it names a promise or a call that the rest of the policy does not allow.
void refuse_wider_calls(const Policy& policy);

}  // namespace sbx
