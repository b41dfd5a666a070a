// The keys of a policy file: how each is merged into a Policy, how it is written back, and what it needs.
#pragma once

#include <span>
#include <string_view>

#include "policy/json.hpp"
#include "policy/needs.hpp"
#include "policy/policy.hpp"
#include "policy/reader.hpp"

namespace sbx {

struct Key {
  using Read = void (*)(Reader&, const json::Value&, Policy&);
  using Write = json::Value (*)(const Policy&);
  using NeedsOf = Needs (*)(const Policy&);

  // A constructor, so that no row can leave its needs out.
  constexpr Key(std::string_view key_name, Read reader, Write writer, NeedsOf needs_of)
      : name(key_name), read(reader), write(writer), needs(needs_of) {}

  std::string_view name;
  Read read;
  Write write;    // gives null where the policy has the default
  NeedsOf needs;  // gives none where the policy has the default
};

// In the order in which they are merged, whatever the order in the file. The first is the version.
std::span<const Key> policy_keys();

Promises read_promises(Reader& reader, const json::Value& value);

// A document that extends nothing and reads back as the same policy, from any directory.
json::Value to_json(const Policy& policy);

}  // namespace sbx
