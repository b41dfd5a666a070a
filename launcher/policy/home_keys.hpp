// The rows for `follow`, `filter` and `share`.
#pragma once

#include "policy/keys.hpp"

namespace sbx::home_keys {

// The rules of `filter` and `share` are kept with those of `hide`.
Needs needs_of_hide(const Policy& policy);

void read_follow(Reader& reader, const json::Value& value, Policy& policy);
json::Value write_follow(const Policy& policy);
Needs needs_of_follow(const Policy& policy);

void read_filter(Reader& reader, const json::Value& value, Policy& policy);
json::Value write_filter(const Policy& policy);
Needs needs_of_filter(const Policy& policy);

void read_share(Reader& reader, const json::Value& value, Policy& policy);
json::Value write_share(const Policy& policy);
Needs needs_of_share(const Policy& policy);

}  // namespace sbx::home_keys
