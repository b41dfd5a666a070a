#include "plan/views.hpp"

#include <algorithm>

#include <fcntl.h>

#include "confine/builtin_grants.hpp"
#include "plan/hiding.hpp"
#include "plan/overlays.hpp"
#include "policy/words.hpp"
#include "util/error.hpp"
#include "util/format.hpp"

namespace sbx {
namespace {

using Kind = Mount::Kind;

// Devices, sockets and FIFOs can be written on a read-only mount too.
bool needs_writable_mount(const PathGrant& grant) {
  return grant.modifies() && (grant.is_directory() || S_ISREG(grant.mode));
}

// The outermost directory above `path` that a rule or a promise lets the program change.
std::optional<std::string> outermost_writable(std::string_view path, const PathRules& rules) {
  std::optional<std::string> outermost = promised_writable_above(path, rules);
  for (const PathGrant* above = nullptr; (above = writable_ancestor(rules.granted, above ? above->path : path));) {
    if (!outermost || above->path.size() < outermost->size()) outermost = above->path;
  }
  return outermost;
}

class Arranger {
 public:
  Arranger(PathRules& rules, const ProcessPlan& process, Resolver& resolver, SandboxPlan& sandbox, Findings& findings)
      : rules_(rules), process_(process), resolver_(resolver), sandbox_(sandbox), findings_(findings) {}

  void run() {
    for (const PathGrant* rule : narrowing_rules(rules_)) narrowing_.insert(rule->path);
    if (!layout_.changes_anything() && narrowing_.empty() && rules_.hidden.empty()) return;

    carry_in_grants();
    layout_.ensure_links(rules_.followed_links);
    for (const LoaderGrant& file : process_.program_grants) carry_in_for_loader(file.path);
    split_overlays_at_mounts(resolver_.machine(), rules_, sandbox_);
    for (const auto& [path, hidden] : rules_.hidden) cover(hidden);
    if (layout_.changes_anything()) pin_links();
    for (const ShownFile& file : sandbox_.shown) show(file);
    make_git_configs_private();
    for (Cover& cover : covers_) keep_covered(std::move(cover));
    watch_what_may_change();
    if (layout_.changes_anything() && !layout_.copies_owners) adopt_ssh_settings();
  }

 private:
  bool has_private_root() const { return layout_.mounts.at("/").is_own(); }

  // Whether the host's file at this path would be missing without a mount of its own.
  bool is_absent(std::string_view path) const {
    const auto& [root, around] = layout_.enclosing(path);
    return around.is_own() || is_hidden_within(path, root);
  }

  bool is_hidden_within(std::string_view path, std::string_view root) const {
    const auto hidden = find_enclosing(rules_.hidden, path);
    return hidden != rules_.hidden.end() && is_beneath(hidden->first, root);
  }

  // Outer paths have to come first, so the promises' files are merged into the rules' order.
  void carry_in_grants() {
    GrantsByPath promised;
    for (const PathGrant& grant : rules_.promised) add_up(promised, grant);
    for (const BuiltinGrant& row : builtin_grants()) {
      const bool matters = has_private_root() || row.permissions.has(Permission::create);
      if (!matters || !process_.confinement.file_promises.has(row.promise) || layout_.mounts.contains(row.path))
        continue;
      if (const PathGrant grant{resolver_.resolve(row.path), row.permissions, Grantor::promise}; grant.exists()) {
        add_up(promised, grant);
      }
    }
    auto next = promised.begin();
    for (const auto& [path, grant] : rules_.granted) {
      for (; next != promised.end() && PathOrder()(next->first, path); ++next) carry_in(next->second);
      carry_in(grant);
    }
    for (; next != promised.end(); ++next) carry_in(next->second);
  }

  void carry_in(const PathGrant& grant) {
    layout_.ensure_links(grant.links);
    const auto& [root, around] = layout_.enclosing(grant.path);
    if (grant.per_process || around.kind == Kind::processes || around.kind == Kind::terminals) return;
    if (!grant.written && (is_hidden_within(grant.path, root) || layout_.nodes.contains(grant.path))) return;
    if (root == grant.path && around.kind != Kind::host) return;  // the view is what was granted
    if (!wants_mount(grant, around)) return;
    if (!can_keep_unread(grant, root)) return;
    if (needs_writable_mount(grant) && !grant.always_real) refuse_inside_copy(grant);
    if (around.kind != Kind::host && grant.written && (!around.read_only || around.kind == Kind::overlay))
      note_widening(grant, root);
    layout_.put(grant.path, {Kind::host, !needs_writable_mount(grant), grant.mode});
    if (narrowing_.contains(grant.path)) covers_.push_back({grant.path, Cover::Kind::read_only});
  }

  bool wants_mount(const PathGrant& grant, const Mount& around) const {
    if (is_absent(grant.path)) return true;
    if (around.kind == Kind::overlay) {
      if (!grant.modifies()) return grant.written;
      return grant.written && (around.is_home || grant.always_real || !needs_writable_mount(grant));
    }
    return around.read_only ? needs_writable_mount(grant) : narrowing_.contains(grant.path);
  }

  // Beneath something hidden or read-only, the grant would take a mount of the host's files.
  void refuse_inside_copy(const PathGrant& grant) const {
    for (std::string_view above = grant.path; above != "/";) {
      const auto& [root, around] = layout_.enclosing(parent_of(above));
      if (around.kind == Kind::overlay && !around.is_home) {
        fail("{}: {} cannot be writable beneath a hidden or read-only part of the overlay on {}", grant.origin.label,
             grant.path, root);
      }
      above = root;
    }
  }

  // Whether `l` stays less than `r` once the path is mounted. The view's own rule would reach it.
  bool can_keep_unread(const PathGrant& grant, const std::string& view) {
    const auto lets_read = [&](const PathGrant& own) {
      return own.grantor == Grantor::view && own.permissions.has(Permission::read) && is_within(grant.path, own.path);
    };
    if (!only_lists(grant.permissions) || std::ranges::none_of(rules_.views, lets_read)) return true;
    findings_.unenforced.push_back(
        {text_of("let {} be listed and not read ({})", grant.path, grant.origin.label),
         {text_of("all in the private {} can be read", view), "grant r if you mean that, or leave the rule out"}});
    return false;
  }

  // Landlock's rule for the view reaches what is mounted in it, and a mount can only take all writing away.
  void note_widening(const PathGrant& grant, const std::string& view) {
    const Permissions whole = grant.is_directory() ? kReadWriteCreate : kReadWrite;
    if (!needs_writable_mount(grant) || grant.permissions.has(whole)) return;
    findings_.warnings.push_back(
        text_of("{}: {} gets {}, not just {}, as the rights of the private {} add up with its own", grant.origin.label,
                grant.path, permission_letters(whole), permission_letters(grant.permissions), view));
  }

  void carry_in_for_loader(const std::string& path) {
    const ResolvedPath file = resolver_.resolve(path);
    if (!file.exists() || file.per_process || layout_.enclosing(path).second.kind == Kind::persistent ||
        (file.is_directory() && is_absent(file.path)))
      return;
    layout_.ensure_links(file.links);
    if (!is_absent(file.path)) return;
    layout_.put(file.path, {Kind::host, true, file.mode});
    needed_to_start_.insert(file.path);
  }

  void cover(const HiddenPath& hidden) {
    const auto& [root, around] = layout_.enclosing(hidden.path);
    if (around.is_own() || around.kind == Kind::terminals || is_hidden_within(parent_of(hidden.path), root)) return;
    if (needed_to_start_.contains(hidden.path)) return;
    if (around.kind == Kind::overlay && root != hidden.path) {
      if (const auto mode = left_in_overlay(resolver_, hidden, root, around))
        return layout_.put(hidden.path, {Kind::blank, true, *mode});
      return white_out(hidden);
    }
    if (root == "/" && !can_be_reached(hidden)) return;
    if (hidden.error == ELOOP) return;
    if (hidden.exists()) layout_.put(hidden.path, {Kind::blank, true, hidden.mode});
    covers_.push_back({hidden.path, Cover::Kind::hidden, hidden.exists()});
  }

  // A mount of sbx's making, in the place of one that only hid the file or kept it read-only.
  void replace_cover(const std::string& path, Kind kind, const std::string& source) {
    layout_.put(path, {kind, true, S_IFREG, source});
    for (Cover& cover : covers_) {
      if (cover.path != path) continue;
      cover.kind = kind == Kind::link ? Cover::Kind::link : Cover::Kind::text;
      cover.text = source;
    }
  }

  // In an overlay the copy lies over the original's whiteout, and can be changed like any other file.
  void show(const ShownFile& file) {
    if (!file.content) return;
    const Mount& around = layout_.enclosing(parent_of(file.path)).second;
    const bool is_node = around.kind == Kind::overlay || around.is_own();
    if (is_node) layout_.nodes.insert_or_assign(file.path, mount_step::Node{S_IFREG | file.mode, *file.content});
    if (!is_node) replace_cover(file.original, Kind::text, *file.content);
    if (around.kind != Kind::overlay)
      rules_.views.push_back({{is_node ? file.path : file.original}, kRead, Grantor::view, false, true, {"filter"}});
  }

  // Git locks and renames at a link's target, so it needs a directory, and only a private root has room for one.
  void make_git_configs_private() {
    for (auto next = rules_.granted.begin(); has_private_root() && next != rules_.granted.end();) {
      const auto grant = next++;
      const std::string& path = grant->first;
      const bool is_guarded = grant->second.is_git_config && narrowing_.contains(path) && layout_.mounts.contains(path);
      auto content = is_guarded ? resolver_.machine().read_small_file(path) : std::nullopt;
      if (!content || content->size() > kLargestShownFile) continue;
      const std::string copy = text_of("{}/{}/config", kPrivateGitDirectory, sandbox_.git_configs.size());
      layout_.nodes.insert_or_assign(copy, mount_step::Node{S_IFREG | 0644, *content});
      sandbox_.git_configs.push_back({path, std::move(*content)});
      replace_cover(path, Kind::link, copy);
      narrowing_.erase(path);
      rules_.granted.erase(grant);
    }
    if (sandbox_.git_configs.empty()) return;
    layout_.put(kPrivateGitDirectory, {Kind::scratch, false, S_IFDIR | 0755});
    rules_.views.push_back({{kPrivateGitDirectory}, kReadWriteCreate, Grantor::view, false, false, {"git_config"}});
  }

  // A protected path that is a link, or runs through one, could be replaced by way of that link. A mount on it stops
  // that.
  void pin_links() {
    for (const auto& [path, hidden] : rules_.hidden) {
      if (!hidden.rule) continue;
      for (const Symlink& link : hidden.links) pin_link(link, Cover::Kind::hidden, !hidden.is_match);
    }
    for (const std::string_view path : narrowing_) {
      for (const Symlink& link : rules_.granted.find(path)->second.links) pin_link(link, Cover::Kind::read_only, false);
    }
    for (const Symlink& link : rules_.guarded_links) pin_link(link, Cover::Kind::read_only, false);
  }

  // The path's own link matters also where only the host can replace it: `sed -i` leaves the content in its place.
  void pin_link(const Symlink& link, Cover::Kind kind, bool is_hidden_by_name) {
    if (is_absent(link.path) || layout_.mounts.contains(link.path)) return;
    const Mount& around = layout_.enclosing(link.path).second;
    if (around.kind == Kind::overlay && link.is_last && is_hidden_by_name) layout_.whiteouts.insert(link.path);
    if (around.kind != Kind::host) return;
    const bool is_writable = !around.read_only &&
                             resolver_.machine().permits(std::string(parent_of(link.path)), W_OK) &&
                             (!process_.enforces_path_rules() || outermost_writable(link.path, rules_));
    const bool shows_secret = kind == Cover::Kind::hidden && link.is_last && is_exposed(link.path, rules_, process_);
    if (!is_writable && !shows_secret) return;
    layout_.put(link.path, {Kind::host, true, S_IFLNK});
    covers_.push_back({link.path, link.is_last ? kind : Cover::Kind::parent_link});
  }

  // A whiteout also holds if the host makes or replaces the file later. Where its parents are missing too, the first
  // of them gets it, so that no directory shows which the host does not have.
  void white_out(const HiddenPath& hidden) {
    std::string_view path = hidden.path;
    if (!hidden.exists()) {
      ResolvedPath parent;
      while (!(parent = resolver_.resolve(parent_of(path))).exists()) path = parent_of(path);
      if (!parent.is_directory()) return;
    }
    layout_.whiteouts.emplace(path);
  }

  bool can_be_reached(const HiddenPath& hidden) const {
    const bool sockets_unmediated = (process_.layers.handled.fs & landlock::kResolveUnix) == 0;
    return is_exposed(hidden.path, rules_, process_) ||
           (sockets_unmediated && process_.confinement.permits(Promise::unix_sockets));
  }

  // The host can replace only its own files. What lies on a view's stays where it is.
  void keep_covered(Cover cover) {
    const auto& [root, around] = layout_.enclosing(parent_of(cover.path));
    if (around.kind != Kind::host) return;
    if (!around.read_only) {
      std::string top =
          process_.enforces_path_rules() ? outermost_writable(cover.path, rules_).value_or(cover.path) : "/";
      cover.pinned_beneath = is_within(root, top) ? root : top;
      if (cover.is_mounted) pin_the_way_to(cover.path, *cover.pinned_beneath);
    }
    sandbox_.covers.push_back(std::move(cover));
  }

  // Or the program could move the protected path aside, and put its own in that place.
  void pin_the_way_to(const std::string& path, std::string top) {
    if (top == "/") {
      top = path.substr(0, path.find('/', 1));  // the root cannot be covered, but a mount point is pinned too
      if (top != path) layout_.mounts.try_emplace(top, Mount{.mode = S_IFDIR});
    }
    for (std::string_view between = parent_of(path); is_beneath(between, top); between = parent_of(between)) {
      layout_.mounts.try_emplace(top, Mount{.mode = S_IFDIR}).first->second.pinned.emplace(between);
    }
  }

  // What has no mount for now, or would show the original if it lost its mount.
  void watch_what_may_change() {
    for (const PathGrant& rule : rules_.skipped) {
      if (narrows(rule, rules_) && !is_absent(rule.path)) keep_covered({rule.path, Cover::Kind::read_only, false});
    }
    for (const auto& [path, mount] : layout_.mounts) {
      const Mount& around = layout_.enclosing(parent_of(path)).second;
      if (around.kind != Kind::host) continue;
      if (mount.kind == Kind::overlay && !around.read_only) sandbox_.covers.push_back({path, Cover::Kind::read_only});
      if (mount.kind == Kind::text)
        sandbox_.covers.push_back({.path = path, .kind = Cover::Kind::text, .text = mount.source});
    }
    for (const EntryPattern& pattern : rules_.entry_patterns) {
      if (layout_.enclosing(pattern.directory).second.kind == Kind::overlay && !is_absent(pattern.directory))
        sandbox_.overlay_patterns.push_back(pattern);
    }
  }

  // In a user namespace root's files belong to nobody, and ssh then refuses to include them.
  void adopt_ssh_settings() {
    const std::string directory = "/etc/ssh/ssh_config.d";
    if (!has_private_root() && resolver_.machine().permits(directory, W_OK)) return;
    if (is_absent(directory) || resolver_.resolve(directory).path != directory) return;
    for (const auto& [name, type] :
         resolver_.machine().list_entries(directory).value_or(std::vector<DirectoryEntry>())) {
      const ResolvedPath file = resolver_.resolve(join_path(directory, name));
      if (!S_ISREG(file.mode) || (file.mode & S_IROTH) == 0 || is_hidden_within(file.path, "/")) continue;
      layout_.put(directory, {Kind::scratch, true, S_IFDIR | 0755});
      layout_.nodes.insert_or_assign(join_path(directory, name), mount_step::Node{S_IFREG | 0644, {}, file.path});
    }
  }

  PathRules& rules_;
  const ProcessPlan& process_;
  Resolver& resolver_;
  SandboxPlan& sandbox_;
  Layout& layout_ = sandbox_.layout;
  Findings& findings_;
  std::set<std::string_view> narrowing_;
  std::vector<Cover> covers_;
  std::set<std::string> needed_to_start_;
};

}  // namespace

bool narrows(const PathGrant& rule, const PathRules& rules) {
  return rule.written && !rule.modifies() && !rule.per_process && outermost_writable(rule.path, rules);
}

std::vector<const PathGrant*> narrowing_rules(const PathRules& rules) {
  std::vector<const PathGrant*> narrowing;
  for (const auto& [path, grant] : rules.granted) {
    if (narrows(grant, rules)) narrowing.push_back(&grant);
  }
  return narrowing;
}

void arrange_paths(PathRules& rules, const ProcessPlan& process, Resolver& resolver, SandboxPlan& sandbox,
                   Findings& findings) {
  Arranger(rules, process, resolver, sandbox, findings).run();
}

}  // namespace sbx
