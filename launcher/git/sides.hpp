// One repository as the host has it, and as a sandbox left it.
#pragma once

#include <ctime>
#include <set>

#include "git/repository.hpp"

namespace sbx::git {

// Whether a file or directory of a git directory belongs in the copy. Settings and hooks do not.
bool belongs_in_copy(std::string_view path);

// The name that the sandbox's settings have in the copy, where git does not obey them.
inline constexpr const char* kCopiedSettings = "sandbox-config";

struct Places {
  std::string host;  // the host's git directory, which may be missing
  // A directory of sbx's own. It holds the sandbox's refs and indexes, and links to the objects that it added.
  std::string copy;
  std::string added_objects;      // where those links lead
  std::set<std::string> touched;  // the files that differ, relative to the git directory
  bool has_files = true;          // the work tree's changes come too
  timespec since{};               // when the sandbox first changed any
};

// A work tree's part of a git directory: "" for the main one, or "worktrees/NAME/".
using Checkout = std::string;

class Sides {
 public:
  // Makes the copy a repository, with settings of sbx's own.
  explicit Sides(Places places);

  const Places& places() const { return places_; }
  bool exists_on_host() const { return exists_on_host_; }
  bool has_touched(const std::string& path) const;  // or anything beneath it

  Git host(const Checkout& checkout = "") const { return host_git(checkout, false); }
  Git host_for_writing(const Checkout& checkout = "") const { return host_git(checkout, true); }
  // It has the objects of both sides.
  Git sandbox(const Checkout& checkout = "") const;

  // The host's, the main one first.
  std::vector<Checkout> checkouts() const;

  // Whether the host may have changed a ref, or a checkout's HEAD, since the sandbox began. Only times can tell.
  bool has_host_moved(const std::string& ref) const;

  const Refs& host_refs() const { return host_refs_; }
  const Refs& sandbox_refs() const { return sandbox_refs_; }
  Words host_tips() const;
  const std::vector<Setting>& sandbox_settings() const { return settings_; }
  std::string sandbox_setting(std::string_view key, std::string_view fallback) const;

 private:
  Git host_git(const Checkout& checkout, bool writes) const;
  std::string work_tree_of(const Checkout& checkout) const;
  void complete_copy();

  Places places_;
  bool exists_on_host_;
  Words borrowed_;  // the directories of the host's objects
  std::vector<Setting> settings_;
  Refs host_refs_;
  Refs sandbox_refs_;
};

}  // namespace sbx::git
