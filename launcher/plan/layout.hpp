// The mounts of a sandbox by path, and their translation to steps.
#pragma once

#include <map>
#include <string>

#include "host/resolver.hpp"
#include "plan/mount_steps.hpp"
#include "util/path.hpp"

namespace sbx {

struct Mount {
  enum class Kind : uint8_t {
    host,     // the host's own files at this path
    scratch,  // a new, empty file system in memory
  };

  Kind kind = Kind::host;
  bool read_only = false;
  mode_t mode = 0;  // with the type, which is also that of its mount point

  bool is_own() const { return kind == Kind::scratch; }
};

class Layout {
 public:
  using Mounts = std::map<std::string, Mount, PathOrder>;

  explicit Layout(Mount root) { mounts_.emplace("/", root); }

  void put(const std::string& path, Mount mount) { mounts_.insert_or_assign(path, mount); }
  const Mounts::value_type& enclosing(std::string_view path) const { return *find_enclosing(mounts_, path); }

  // These make a path exist where the sandbox has a file system of its own, and do nothing elsewhere.
  void ensure_directory(const std::string& path);
  void ensure_links(const std::vector<Symlink>& links);

  bool changes_anything() const { return mounts_.size() > 1 || mounts_.begin()->second.read_only; }
  MountPlan steps() const;

 private:
  struct Node {
    mode_t mode;
    std::string content;
  };
  using Nodes = std::map<std::string, Node, PathOrder>;

  std::map<std::string_view, Nodes> contents_of_own_mounts() const;

  Mounts mounts_;
  Nodes nodes_;
};

}  // namespace sbx
