#include "plan/addition.hpp"

#include <sched.h>

#include <algorithm>

#include "confine/builtin_grants.hpp"
#include "util/error.hpp"
#include "util/quoting.hpp"

namespace sbx {
namespace {

using Kind = Mount::Kind;

class AdditionPlanner {
 public:
  AdditionPlanner(const RunningSandbox& running, const Host& host, const AddedPath& wanted)
      : running_(running), host_(host), wanted_(wanted) {}

  Addition run() && {
    refuse_if_hidden();
    refuse_unless_covered();
    look_up();
    plan_launch();
    const auto& [root, now] = before_.layout.enclosing(path_);
    const Layout& layout = addition_.whole->sandbox().layout;
    const auto mount = layout.mounts.find(path_);
    if (root == path_ && (now.kind != Kind::host && now.kind != Kind::blank) &&
        (now.kind != Kind::overlay || now.is_home))
      refuse("the sandbox has one of its own in its place; name what is in it");
    addition_.may_be_there = seems_to_be_there();
    addition_.caveat = caveat_for(now);
    addition_.needs_mount = mount != layout.mounts.end() && mount->second.kind == Kind::host && path_ != "/" &&
                            (before_.namespaces.flags & CLONE_NEWNS) != 0;
    if (!addition_.needs_mount && !addition_.may_be_there) refuse("no mount can show it there");
    if (addition_.needs_mount) take_mounts(layout);
    return std::move(addition_);
  }

 private:
  [[noreturn]] void refuse(std::string_view reason) const { fail("{} cannot be added: {}", path_, reason); }

  [[noreturn]] void refuse_until_restart(std::string_view reason) const {
    refuse(text_of("{}; start the sandbox again with {} {}", reason, wanted_.is_writable ? "--rw" : "--ro",
                   shell_word(wanted_.named)));
  }

  void refuse_if_hidden() const {
    for (const HiddenPath& hidden : before_.hidden) {
      if (!hidden.yields && is_within(path_, hidden.path))
        refuse(text_of("{} hides {}, and what is hidden stays so for the whole run", hidden.origin.label, hidden.path));
    }
  }

  // Landlock's rules are fixed at the start. One for a directory above also holds for what is mounted beneath it.
  void refuse_unless_covered() {
    const ProcessPlan& process = running_.plan.process();
    const Confinement& confinement = process.confinement;
    if (!confinement.permits(wanted_.is_writable ? Promise::wpath : Promise::rpath))
      refuse(wanted_.is_writable ? "the sandbox's promises lack wpath" : "the sandbox's promises lack rpath");
    if (!process.enforces_path_rules() || process.layers.handled.fs == 0) return;
    Permissions covered;
    for (const FileGrant& grant : process.grants) {
      if (grant.grantor != Grantor::listing && is_within(path_, grant.path)) covered |= grant.permissions;
    }
    for (const BuiltinGrant& grant : builtin_grants()) {
      if (confinement.file_promises.has(grant.promise) && is_within(path_, grant.path)) covered |= grant.permissions;
    }
    if (!covered.has(wanted_.permissions() - Permission::execute))
      refuse_until_restart("no rule of the sandbox covers it, and the kernel takes no further rules");
    if (!covered.has(Permission::execute))
      addition_.warnings.push_back(text_of("nothing in {} can be executed", path_));
  }

  void look_up() {
    const ResolvedPath found = Resolver(*host_.machine).resolve(wanted_.named);
    if (found.path != path_ || found.per_process) refuse(text_of("{} leads elsewhere for the sandbox", wanted_.named));
    addition_.is_missing = found.error == ENOENT && wanted_.is_writable;
    if (!found.exists() && !addition_.is_missing) refuse(error_text(found.error));
    addition_.mode = addition_.is_missing ? S_IFDIR : found.mode;
    addition_.links = found.links;
    if (!S_ISDIR(addition_.mode) && !S_ISREG(addition_.mode))
      refuse_until_restart("it is neither a directory nor a file");
  }

  // What has gone since the launch is no reason to refuse.
  Policy policy_with_additions() const {
    Policy policy = running_.policy;
    policy.cwd.reset();
    policy.serving.reset();
    std::vector<PathRule>& rules = policy.paths ? *policy.paths : policy.paths.emplace();
    for (PathEntry& entry : rules) entry.optional = true;
    for (PathEntry& entry : policy.projects) entry.optional = true;
    for (PathEntry& entry : policy.writable) entry.optional = true;
    for (auto& [key, rule] : policy.hide) rule.optional = true;
    // A user's own rule for a directory would bring the real logins in it into view.
    const Origin origin{"allow", Origin::Source::builtin_profile};
    for (const AddedPath& earlier : running_.added)
      rules.push_back({{earlier.path, true, origin}, earlier.permissions()});
    rules.push_back({{wanted_.named, false, origin}, wanted_.permissions(), wanted_.is_writable});
    for (const HiddenPath& hidden : before_.hidden) {
      if (!hidden.yields && is_beneath(hidden.path, path_))
        policy.hide.try_emplace(hidden.path, HideRule{{{hidden.path, true, hidden.origin}}});
    }
    return policy;
  }

  void plan_launch() {
    const Target& first = running_.target;
    const Target target{.environment = first.environment,
                        .descriptors = std::vector<Redirection>(),
                        .kept_overlays = first.kept_overlays,
                        .observation = first.observation,
                        .is_logged = first.is_logged,
                        .log = first.log,
                        .is_named = true};
    addition_.whole = std::make_shared<const Plan>(make_plan(policy_with_additions(), host_, target));
    for (const std::string& warning : addition_.whole->findings().warnings) {
      if (warning.find(wanted_.named) != std::string::npos) addition_.warnings.push_back(warning);
    }
  }

  bool seems_to_be_there() const {
    const auto& [root, around] = before_.layout.enclosing(path_);
    const AddedPath* nearest = nullptr;
    for (const AddedPath& earlier : running_.added) {
      if (is_within(path_, earlier.path) && is_within(earlier.path, root)) nearest = &earlier;
    }
    if (nearest != nullptr) return nearest->is_writable == wanted_.is_writable;
    const bool is_hidden = std::ranges::any_of(before_.hidden, [&, &root = root](const HiddenPath& hidden) {
      return is_beneath(hidden.path, root) &&
             (is_within(path_, hidden.path) || (hidden.yields && is_within(hidden.path, path_)));
    });
    if (is_hidden || around.is_own()) return false;
    for (std::string_view above = path_; above != root; above = parent_of(above)) {
      if (before_.hides_newcomer(above)) return false;
    }
    return !wanted_.is_writable || (around.kind == Kind::overlay ? !around.is_home : !around.read_only);
  }

  std::string caveat_for(const Mount& around) const {
    if (std::ranges::any_of(running_.added, [&](const AddedPath& earlier) { return is_within(path_, earlier.path); }))
      return {};
    if (wanted_.is_writable)
      return around.kind == Kind::overlay ? text_of("what is written in {} still stays in the overlay", path_) : "";
    const bool is_writable = std::ranges::any_of(running_.plan.process().grants, [&](const FileGrant& grant) {
      return is_within(path_, grant.path) && grant.permissions.has(Permission::write);
    });
    return is_writable && around.kind == Kind::host && !around.read_only
               ? text_of("{} stays writable, as it was at the launch", path_)
               : "";
  }

  // A cover, or what is read-only, is as good when it is made afresh.
  static bool is_kept(const Mount& mount) {
    if (mount.kind == Kind::host) return !mount.read_only;
    return mount.kind != Kind::blank && mount.kind != Kind::text && mount.kind != Kind::link;
  }

  bool is_in_kept(std::string_view path) const {
    return std::ranges::any_of(addition_.kept, [&](const std::string& kept) { return is_within(path, kept); });
  }

  void take_mounts(const Layout& planned) {
    Layout layout{.owner = planned.owner, .copies_owners = planned.copies_owners, .mapped = planned.mapped};
    for (const auto& [path, mount] : before_.layout.mounts) {
      if (!is_beneath(path, path_) || !is_kept(mount) || is_in_kept(path)) continue;
      addition_.kept.push_back(path);
      layout.put(path, {Kind::blank, true, mount.mode});
    }
    for (const auto& [path, mount] : planned.mounts) {
      if (!is_within(path, path_) || is_in_kept(path)) continue;
      if (mount.kind == Kind::link || (mount.kind != Kind::host && is_kept(mount)))
        refuse_until_restart(text_of("{} in it would need a view of its own", path));
      layout.put(path, {mount.kind, mount.read_only, mount.mode, mount.source});
    }
    // The launch's pins lie under their mount, where a copy of the tree would not have them.
    for (const auto& [path, mount] : planned.mounts) {
      for (const std::string& pinned : mount.pinned) {
        if (is_beneath(pinned, path_) && !is_in_kept(pinned) && is_kept(layout.enclosing(pinned).second))
          layout.mounts.try_emplace(pinned, Mount{.mode = S_IFDIR});
      }
    }
    addition_.mounts = steps_for(layout, *host_.machine);
    take_covers();
  }

  void take_covers() {
    const bool is_in_earlier =
        std::ranges::any_of(running_.added, [&](const AddedPath& earlier) { return is_within(path_, earlier.path); });
    for (const Cover& cover : addition_.whole->sandbox().covers) {
      if (!is_beneath(cover.path, path_) || is_in_kept(cover.path)) continue;
      addition_.covers.push_back(cover);
      if (is_in_earlier) addition_.covered.push_back(cover);
    }
    for (const Cover& cover : before_.covers) {
      if (!is_beneath(cover.path, path_)) continue;
      addition_.covered.push_back(cover);
      if (is_in_kept(cover.path)) addition_.covers.push_back(cover);
    }
  }

  const RunningSandbox& running_;
  const Host& host_;
  const AddedPath& wanted_;
  const std::string& path_ = wanted_.path;
  const SandboxPlan& before_ = running_.plan.sandbox();
  Addition addition_;
};

}  // namespace

Addition plan_addition(const RunningSandbox& running, const Host& host, const AddedPath& wanted) {
  return AdditionPlanner(running, host, wanted).run();
}

}  // namespace sbx
