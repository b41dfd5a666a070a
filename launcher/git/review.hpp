// What a sandbox did to a repository, and how that would be carried over. Nothing of the host's is ever overwritten:
// refs are only made or fast-forwarded, and what cannot be carried is named.
#pragma once

#include "git/sides.hpp"

namespace sbx::git {

// One line for the user.
struct Item {
  enum class Kind : uint8_t { repository, branch, tag, stash, head, staged, setting, large_files, left_out };

  Kind kind;
  std::string text;
  Commits commits;
};

std::string_view name_of(Item::Kind kind);

struct RefUpdate {
  std::string name;
  std::string id;
  std::string old;  // empty for a new ref
};

struct CheckoutUpdate {
  Checkout checkout;
  std::string from_tree;  // what differs between these two is staged
  std::string to_tree;
  std::optional<Head> head;
  std::string detached_at;  // the commit that the host's HEAD leaves, if it is on no branch
};

struct Review {
  std::vector<Item> items;
  std::vector<RefUpdate> refs;
  std::vector<Commit> stashes;
  std::vector<CheckoutUpdate> checkouts;
  std::vector<Setting> settings;
  std::vector<Checkout> idle_indexes;  // the sandbox wrote them, but staged nothing
  bool is_behind_host = false;         // a sandbox that goes on from here does not see the host's newer commits

  void leave_out(std::string what) { items.push_back({Item::Kind::left_out, std::move(what)}); }
};

Review review(const Sides& sides);

// As people write it: without refs/heads/ or refs/tags/.
std::string short_name(std::string_view ref);

}  // namespace sbx::git
