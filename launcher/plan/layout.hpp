// The mounts of a sandbox, and the files that it has of its own, by path.
#pragma once

#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>

#include "host/resolver.hpp"
#include "plan/mount_steps.hpp"
#include "util/path.hpp"

namespace sbx {

struct Mount {
  enum class Kind : uint8_t {
    host,        // the host's own files
    scratch,     // a new, empty file system in memory
    persistent,  // a directory of sbx's state, which earlier runs have filled
    blank,       // covers something hidden
    overlay,     // copy-on-write
    processes,   // a new /proc
    terminals,   // a new /dev/pts
    text,        // a file with content of sbx's choosing
    link,        // a symlink, which cannot be removed or replaced
  };

  Kind kind = Kind::host;
  bool read_only = false;
  mode_t mode = 0;     // with the type, which is also that of its mount point
  std::string source;  // of a host mount, if it is not the same path; a text's content; a link's target

  // For an overlay.
  bool is_kept = false;  // if not, its changes are in memory
  bool skips_sync = false;
  std::string upper;  // of one that is kept, unless the plan only describes it
  std::string work;
  std::set<std::string> common_hide_rules;  // see KeptOverlay
  bool is_home = false;
  bool shows_host = true;  // if not, its only lower layer is the layout's nodes

  // Directories beneath a host mount that must not be renamed.
  std::set<std::string, PathOrder> pinned;

  // Whether files can be made in it, and none of the host's show.
  bool is_own() const { return kind == Kind::scratch || kind == Kind::persistent || kind == Kind::blank; }
};

struct Layout {
  using Mounts = std::map<std::string, Mount, PathOrder>;
  using Nodes = std::map<std::string, mount_step::Node, PathOrder>;

  Mounts mounts{{"/", {.mode = S_IFDIR | 0755}}};
  Nodes nodes;  // made where the sandbox has a file system of its own, and ignored elsewhere
  std::set<std::string, PathOrder> whiteouts;
  std::set<std::string> new_directories;             // made in an overlay, though the host lacks them
  std::optional<Account> owner;                      // of its own files, if not the launcher
  bool copies_owners = false;                        // only root can give a copy the original's owner
  std::map<std::string, Account, PathOrder> mapped;  // trees in which this account's files seem to be `owner`'s
  std::optional<uint64_t> scratch_size;              // of each directory in memory that can be written

  void put(const std::string& path, Mount mount) { mounts.insert_or_assign(path, std::move(mount)); }
  const Mounts::value_type& enclosing(std::string_view path) const { return *find_enclosing(mounts, path); }

  void ensure_directory(const std::string& path) { nodes.try_emplace(path, mount_step::Node{S_IFDIR | 0755}); }
  void ensure_link(const std::string& path, const std::string& target) {
    nodes.try_emplace(path, mount_step::Node{S_IFLNK, target});
  }
  void ensure_links(const std::vector<Symlink>& links) {
    for (const Symlink& link : links) ensure_link(link.path, link.target);
  }

  // A node with the mode, and if it can be the owner, of a file of the host.
  mount_step::Node node_like(const struct stat& original) const {
    return {original.st_mode,
            {},
            {},
            copies_owners ? std::optional(Account{original.st_uid, original.st_gid}) : std::nullopt};
  }

  bool has_kept_overlays() const {
    return std::any_of(mounts.begin(), mounts.end(), [](const auto& entry) { return entry.second.is_kept; });
  }

  bool changes_anything() const { return mounts.size() > 1 || mounts.begin()->second.read_only; }
};

MountPlan steps_for(const Layout& layout, const Machine& machine);

}  // namespace sbx
