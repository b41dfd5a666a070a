// The keys `network` and `secrets`.
#pragma once

#include "policy/needs.hpp"
#include "policy/reader.hpp"

namespace sbx {

void read_network(Reader& reader, const json::Value& value, Policy& policy);
json::Value write_network(const Policy& policy);
Needs needs_of_network(const Policy& policy);

void read_secrets(Reader& reader, const json::Value& value, Policy& policy);
json::Value write_secrets(const Policy& policy);
Needs needs_of_secrets(const Policy& policy);

// The flags and the keys alike.
void add_http_rule(std::string_view text, NetworkRules& network);
void add_push_rule(std::string_view text, NetworkRules& network);
void add_denied_host(std::string_view text, NetworkRules& network);
Secret& add_secret(std::string_view name, NetworkRules& network);

}  // namespace sbx
