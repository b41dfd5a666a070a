// Translates a layout to steps.
#include "plan/layout.hpp"

#include <linux/mount.h>

#include "util/format.hpp"
#include "util/modes.hpp"

namespace sbx {
namespace {

using namespace mount_step;
using Kind = Mount::Kind;

constexpr mode_t kPlainDirectory = S_IFDIR | 0755;

uint64_t read_only_if(bool wanted) { return wanted ? MOUNT_ATTR_RDONLY : 0; }

class Translation {
 public:
  Translation(const Layout& layout, const Machine& machine) : layout_(layout), machine_(machine) {}

  // Everything is prepared before anything is covered or made read-only, as a copy inherits both.
  MountPlan run() && {
    // Roughly enough. A step is large, and each page that growing touches costs a fault.
    plan_.steps.reserve(4 * layout_.mounts.size() + layout_.nodes.size() + 2 * layout_.whiteouts.size());
    attachments_.reserve(2 * layout_.mounts.size());
    distribute_nodes();
    for (const auto& [path, mount] : layout_.mounts) {
      if (path != "/") {
        prepare(path, mount);
      } else if (mount.is_own()) {
        attachments_.emplace_back(EnterRoot{make_own(path, mount)});
      } else if (mount.read_only) {
        attachments_.emplace_back(MakeHostReadOnly{});
      }
    }
    if (texts_) {
      add(MakeReadOnly{texts_->from});
      add(std::move(*texts_));
    }
    // Older kernels take layers only from attached mounts. The overlay that goes there will cover this one.
    if (staging_) add(Attach{*staging_, overlays_.front().target});
    // One upper directory can lie in another, and the kernel objects only if the outer one came first.
    plan_.steps.insert(plan_.steps.end(), overlays_.rbegin(), overlays_.rend());
    plan_.steps.insert(plan_.steps.end(), attachments_.begin(), attachments_.end());
    return std::move(plan_);
  }

 private:
  template <typename Step>
  void add(Step step) {
    plan_.steps.emplace_back(std::move(step));
  }

  bool is_whited_out(std::string_view path, std::string_view root) const {
    const auto found = find_enclosing(layout_.whiteouts, path);
    return found != layout_.whiteouts.end() && is_beneath(*found, root);
  }

  // In an overlay, a directory of ours lies over the host's and lends it its mode.
  Node directory_on_the_way(std::string_view path, const Mount& mount) const {
    const auto original = mount.kind == Kind::overlay ? machine_.link_status_of(std::string(path)) : std::nullopt;
    return original && S_ISDIR(original->st_mode) ? layout_.node_like(*original) : Node{kPlainDirectory};
  }

  void place(std::map<std::string_view, Layout::Nodes>& into, std::string_view path, const Node& node) const {
    const auto& [root, mount] = layout_.enclosing(parent_of(path));
    Layout::Nodes& nodes = into[root];
    nodes.try_emplace(std::string(path), node);
    while ((path = parent_of(path)) != root && !nodes.contains(path))
      nodes.emplace(path, directory_on_the_way(path, mount));
  }

  void distribute_nodes() {
    const auto place_if_absent = [&](std::string_view path, const Node& node) {
      const auto& [root, mount] = layout_.enclosing(parent_of(path));
      const bool absent = mount.kind == Kind::overlay ? !mount.shows_host || is_whited_out(path, root) : mount.is_own();
      if (absent && path != "/") place(contents_, path, node);
    };
    for (const auto& [path, mount] : layout_.mounts)
      place_if_absent(path, {S_ISDIR(mount.mode) ? kPlainDirectory : S_IFREG});
    for (const auto& [path, node] : layout_.nodes) place_if_absent(path, node);
    for (const std::string& path : layout_.new_directories) place(contents_, path, {kPlainDirectory});
    for (const std::string& path : layout_.whiteouts) place(masks_, path, {S_IFCHR});
  }

  void make_nodes(Slot slot, const std::string& prefix, std::string_view root, Layout::Nodes& nodes) {
    for (auto& [path, node] : nodes) {
      std::string name = prefix + std::string(relative_to(path, root));
      // A home has dozens of whiteouts, and a name is cheaper than a file. They all lie in the staging file system.
      if (S_ISCHR(node.mode) && first_whiteout_) {
        add(LinkNode{slot, *first_whiteout_, std::move(name)});
        continue;
      }
      if (S_ISCHR(node.mode)) first_whiteout_ = name;
      if (!node.owner && !S_ISCHR(node.mode)) node.owner = layout_.owner;
      add(MakeNode{slot, std::move(name), std::move(node), layout_.enclosing(root).second.kind == Kind::persistent});
    }
  }

  Slot clone(const std::string& source, uint64_t attributes, bool is_link = false) {
    const Slot slot = plan_.new_slot();
    CloneTree step{slot, source, attributes, {}, is_link};
    if (const auto tree = find_enclosing(layout_.mapped, source); tree != layout_.mapped.end() && layout_.owner) {
      step.mapping = plan_.mappings.size();
      plan_.mappings.emplace_back(tree->second, *layout_.owner);
    }
    add(std::move(step));
    return slot;
  }

  Slot make(Filesystem type, std::vector<std::pair<std::string, std::string>> options, uint64_t attributes) {
    const Slot slot = plan_.new_slot();
    add(NewFilesystem{slot, type, std::move(options), attributes});
    return slot;
  }

  // What sbx puts there comes on top. An empty file takes no room, but about a KiB of the kernel's memory.
  void add_size(const Layout::Nodes& nodes, std::vector<std::pair<std::string, std::string>>& options) const {
    constexpr uint64_t kPage = 4096;
    constexpr uint64_t kSpareFiles = 64;
    if (!layout_.scratch_size) return;
    uint64_t size = *layout_.scratch_size;
    for (const auto& [path, node] : nodes)
      size += S_ISREG(node.mode) ? (node.content.size() + kPage - 1) / kPage * kPage : 0;
    options.insert(options.end(), {{"size", std::to_string(size)},
                                   {"nr_inodes", std::to_string(size / 1024 + nodes.size() + kSpareFiles)}});
  }

  Slot make_own(const std::string& path, const Mount& mount) {
    Layout::Nodes& nodes = contents_[path];
    const mode_t mode = mount.kind != Kind::blank ? mount.mode & kModeBits : nodes.empty() ? 0 : 0555;
    std::vector<std::pair<std::string, std::string>> options{{"mode", text_of("{:o}", mode)}};
    if (const auto owner = layout_.owner) {
      options.insert(options.end(), {{"uid", std::to_string(owner->uid)}, {"gid", std::to_string(owner->gid)}});
    }
    if (!mount.read_only) add_size(nodes, options);
    const Slot slot =
        make(Filesystem::tmpfs, std::move(options), kInert | read_only_if(mount.read_only && nodes.empty()));
    make_nodes(slot, "", path, nodes);
    if (mount.read_only && !nodes.empty()) add(MakeReadOnly{slot});
    return slot;
  }

  Slot make_persistent(const std::string& path, const Mount& mount) {
    const Slot slot = plan_.new_slot();
    add(CloneTree{slot, mount.source, kInert});
    make_nodes(slot, "", path, contents_[path]);
    return slot;
  }

  Slot make_file(Node node) {
    if (!texts_) texts_ = CloneFiles{make(Filesystem::tmpfs, {}, kInert)};
    const Slot slot = texts_->files.emplace_back(plan_.new_slot());
    add(MakeNode{texts_->from, std::to_string(slot), std::move(node)});
    return slot;
  }

  Layer open(const std::string& path) {
    const Slot slot = plan_.new_slot();
    add(OpenDirectory{slot, path});
    return {slot, ""};
  }

  // A directory in the one file system that holds all layers of sbx's making, but for those that need one `apart`.
  Layer stage(const Node& node, std::optional<Slot> apart = std::nullopt) {
    if (!staging_ && !apart) staging_ = make(Filesystem::tmpfs, {{"mode", "700"}}, kInert);
    Layer layer{apart ? *apart : *staging_, std::to_string(++staged_)};
    add(MakeNode{layer.slot, layer.beneath, node});
    return layer;
  }

  Slot make_overlay(const std::string& path, const Mount& mount) {
    NewOverlay overlay{.slot = plan_.new_slot(), .target = path, .skips_sync = mount.skips_sync};
    // A directory over a whiteout shows nothing from below, which is how a mount point gets into a hidden place.
    for (Layout::Nodes* nodes : {&contents_[path], &masks_[path]}) {
      if (nodes->empty() && (mount.shows_host || !overlay.lowers.empty())) continue;
      const Layer& layer = overlay.lowers.emplace_back(stage({kPlainDirectory}));
      make_nodes(layer.slot, layer.beneath + '/', path, *nodes);
    }
    if (mount.shows_host) overlay.lowers.push_back(open(path));
    std::optional<Slot> apart;
    if (!mount.is_kept && layout_.scratch_size) {
      std::vector<std::pair<std::string, std::string>> options{{"mode", "700"}};
      add_size({}, options);
      apart = make(Filesystem::tmpfs, std::move(options), kInert);
    }
    overlay.upper = mount.is_kept ? open(mount.upper) : stage(directory_on_the_way(path, mount), apart);
    overlay.work = mount.is_kept ? open(mount.work) : stage({kPlainDirectory}, apart);
    return overlays_.emplace_back(std::move(overlay)).slot;
  }

  // A directory cannot be renamed while anything in the namespace is mounted on it. Mounting on a copy that is then
  // covered has that effect without making renames across it fail with EXDEV.
  void pin(const std::string& path, const Mount& mount) {
    attachments_.emplace_back(Attach{clone(path, MOUNT_ATTR_RDONLY), path});
    for (auto directory = mount.pinned.end(); directory != mount.pinned.begin();) {
      --directory;
      attachments_.emplace_back(Attach{clone(*directory, MOUNT_ATTR_RDONLY), *directory});
    }
  }

  Slot make_mount(const std::string& path, const Mount& mount) {
    switch (mount.kind) {
      case Kind::host:
        return clone(mount.source.empty() ? path : mount.source, read_only_if(mount.read_only), S_ISLNK(mount.mode));
      case Kind::scratch: return make_own(path, mount);
      // Nobody can open a device on a nodev mount, and tools that walk trees pass over it.
      case Kind::blank:
        return S_ISDIR(mount.mode) ? make_own(path, mount) : clone("/dev/null", kInert | MOUNT_ATTR_RDONLY);
      case Kind::persistent: return make_persistent(path, mount);
      case Kind::text: return make_file({S_IFREG | 0644, mount.source});
      case Kind::link: return make_file({S_IFLNK, mount.source});
      case Kind::overlay: return make_overlay(path, mount);
      case Kind::processes:
        return make(Filesystem::proc, {}, kInert | MOUNT_ATTR_NOEXEC | read_only_if(mount.read_only));
      case Kind::terminals:
        return make(Filesystem::devpts, {{"ptmxmode", "666"}, {"mode", "620"}}, MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC);
    }
    __builtin_unreachable();
  }

  void prepare(const std::string& path, const Mount& mount) {
    if (!mount.pinned.empty()) pin(path, mount);
    attachments_.emplace_back(Attach{make_mount(path, mount), path, mount.kind == Kind::host && S_ISLNK(mount.mode)});
  }

  const Layout& layout_;
  const Machine& machine_;
  std::map<std::string_view, Layout::Nodes> contents_;  // by mount
  std::map<std::string_view, Layout::Nodes> masks_;
  std::optional<Slot> staging_;
  std::optional<std::string> first_whiteout_;
  std::optional<CloneFiles> texts_;
  unsigned staged_ = 0;
  std::vector<NewOverlay> overlays_;
  std::vector<Any> attachments_;
  MountPlan plan_;
};

}  // namespace

MountPlan steps_for(const Layout& layout, const Machine& machine) { return Translation(layout, machine).run(); }

}  // namespace sbx
