// The keys of a policy file: how each is merged into a Policy, and written back.
#pragma once

#include <span>
#include <string_view>

#include "policy/json.hpp"
#include "policy/policy.hpp"
#include "policy/reader.hpp"

namespace sbx {

struct Key {
  std::string_view name;
  void (*read)(Reader&, const json::Value&, Policy&);
  json::Value (*write)(const Policy&);  // null where the policy has the default
  bool needs_launcher = false;          // libsbinject.so alone cannot enforce it

  constexpr Key for_launcher() const { return {name, read, write, true}; }
};

// In the order in which they are merged, whatever the order in the file.
std::span<const Key> policy_keys();

// A document that extends nothing and reads back as the same policy, from any directory.
json::Value to_json(const Policy& policy);

}  // namespace sbx
