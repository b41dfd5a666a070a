// From a box to the policy that its programs run under.
#pragma once

#include "box/store.hpp"
#include "policy/policy.hpp"

namespace sbx::box {

// The document to store for a new box. Files that were merged into `options` are copied in, so that no later edit
// of one, perhaps by the box itself, changes it.
json::Value document_for(const std::vector<std::string>& profiles, Policy options);

// The directory's real path. It throws for one that no box may have.
std::string grantable(const std::string& directory);

// Why a grant cannot be honoured now, if it cannot.
std::optional<std::string> problem_with_grant(const std::string& path);

enum class Access : uint8_t { read, write, copy_on_write, scratch };

// What the box can do with each path that it was granted, by `box add` or when it was made.
std::map<std::string, Access> grants_of(const Box& box);

// Takes away what it was given for this very path when it was made. Returns whether there was anything.
bool remove_stored_rules(Box& box, const std::string& path, bool with_overlays);

// Makes the path copy-on-write for it.
void add_overlay(Box& box, const std::string& path);

// Grants with a problem are left out.
Policy policy_of(const Box& box);

}  // namespace sbx::box
