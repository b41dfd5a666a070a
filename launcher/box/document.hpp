// Edits the policy that is stored with a box.
#pragma once

#include <algorithm>

#include "box/store.hpp"
#include "policy/policy.hpp"

namespace sbx::box {

template <typename Visit>
void for_each_grant(Policy& policy, Visit visit) {
  if (policy.paths) std::for_each(policy.paths->begin(), policy.paths->end(), visit);
  std::for_each(policy.writable.begin(), policy.writable.end(), visit);
  std::for_each(policy.overlays.begin(), policy.overlays.end(), visit);
}

// Adds built-in profiles and other options, as if they followed what is stored on a command line. Files that were
// merged into `options` are copied in, so that no later edit of one, perhaps by the box itself, changes it.
void add_options(Box& box, const std::vector<std::string>& profiles, Policy options);

std::vector<std::string> stored_profiles(const Box& box);

// Returns whether it had that key.
bool remove_key(Box& box, std::string_view key);

// Takes away what it was given for this very path when it was made. Returns whether there was anything.
bool remove_stored_rules(Box& box, const std::string& path, bool with_overlays);

// Makes the path copy-on-write for it.
void add_overlay(Box& box, const std::string& path);

}  // namespace sbx::box
