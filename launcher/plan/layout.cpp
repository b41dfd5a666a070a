#include "plan/layout.hpp"

#include <linux/mount.h>
#include <sys/stat.h>

#include "util/format.hpp"

namespace sbx {
namespace {

using namespace mount_step;

constexpr mode_t kPlainDirectory = S_IFDIR | 0755;

}  // namespace

void Layout::ensure_directory(const std::string& path) { nodes_.try_emplace(path, Node{kPlainDirectory, {}}); }

void Layout::ensure_links(const std::vector<Symlink>& links) {
  for (const Symlink& link : links) nodes_.try_emplace(link.path, Node{S_IFLNK, link.target});
}

// For each file system of the sandbox's own: its mount points, the nodes asked for, and the directories between.
std::map<std::string_view, Layout::Nodes> Layout::contents_of_own_mounts() const {
  std::map<std::string_view, Nodes> contents;
  const auto place = [&](std::string_view path, const Node& node) {
    const auto& [root, mount] = enclosing(parent_of(path));
    if (!mount.is_own() || path == "/") return;
    Nodes& nodes = contents[root];
    nodes.try_emplace(std::string(path), node);
    while ((path = parent_of(path)) != root) nodes.try_emplace(std::string(path), Node{kPlainDirectory, {}});
  };
  for (const auto& [path, mount] : mounts_) place(path, {S_ISDIR(mount.mode) ? kPlainDirectory : S_IFREG, {}});
  for (const auto& [path, node] : nodes_) place(path, node);
  return contents;
}

MountPlan Layout::steps() const {
  MountPlan plan;
  auto contents = contents_of_own_mounts();
  std::vector<Attach> attachments;

  // Everything is prepared before anything is covered or made read-only, as a copy inherits both.
  for (const auto& [path, mount] : mounts_) {
    if (path == "/") continue;
    const Slot slot = plan.new_slot();
    attachments.push_back({slot, path});
    if (mount.kind == Mount::Kind::host) {
      plan.steps.emplace_back(CloneTree{slot, path, mount.read_only});
      continue;
    }
    plan.steps.emplace_back(NewFilesystem{
        slot, "tmpfs", {{"mode", text_of("{:o}", mount.mode & ALLPERMS)}}, MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV});
    for (auto& [node_path, node] : contents[path]) {
      plan.steps.emplace_back(
          MakeNode{slot, std::string(relative_to(node_path, path)), node.mode, std::move(node.content)});
    }
    if (mount.read_only) plan.steps.emplace_back(MakeReadOnly{slot});
  }
  if (mounts_.begin()->second.read_only) plan.steps.emplace_back(MakeHostReadOnly{});
  plan.steps.insert(plan.steps.end(), attachments.begin(), attachments.end());
  return plan;
}

}  // namespace sbx
