// Where the values of secrets come from, and what the sandbox gets in their place.
#pragma once

#include "http/setup.hpp"
#include "plan/target.hpp"
#include "policy/policy.hpp"

namespace sbx::http {

// It has the value's length and alphabet, and its prefix if that is a known one. The rest depends on the name alone, so
// it tells nothing, and a program that has stored it can go on using it.
std::string placeholder_for(std::string_view name, std::string_view value);

// Throws, without the value, unless it can be sent in a header. Links are followed only if `may_follow_links`.
std::string read_secrets_file(const std::string& name, const std::string& path, bool may_follow_links);

// From its file or its variables. Throws if it is missing, or would reach the program by another way.
SecretValue read_secret(const std::string& name, const Policy& policy, const Target& target);

// Reads each, and leaves only placeholders in the target's environment and in this process's.
std::vector<SecretValue> take_secrets(const Policy& policy, Target& target);

}  // namespace sbx::http
