// Copy-on-write views.
#pragma once

#include "plan/layout.hpp"
#include "plan/path_rules.hpp"

namespace sbx {

struct OverlayTarget : ResolvedPath {
  Retention retention = Retention::keep;
  bool is_home = false;
  Origin origin;
  bool is_empty = false;  // a view that shows nothing of the original
};

// The overlay home and `overlays`, one for each real directory.
std::vector<OverlayTarget> overlay_targets(const Policy& policy, Resolver& resolver);

// Throws unless $HOME names a directory that a view can replace.
ResolvedPath home_to_replace(Resolver& resolver);

// Whether the file system that it lies on can be a lower layer.
bool can_be_overlaid(const Machine& machine, const std::string& directory);

// The kernel refuses a lower layer with mounts in it. Such a directory gets an overlay of its own for each of its
// subdirectories, and a copy of its files.
void split_overlays_at_mounts(const Machine& machine, const PathRules& rules, SandboxPlan& sandbox);

// Gives what was followed out of the home its overlays, which are kept with the home's.
void add_side_overlays(const Target& target, Resolver& resolver, PathRules& rules, SandboxPlan& sandbox);

// A whiteout hides only the host's file. If a kept overlay holds something there from a run that did not hide it, this
// is its mode.
std::optional<mode_t> left_in_overlay(Resolver& resolver, const HiddenPath& hidden, const std::string& root,
                                      const Mount& overlay);

// Where the file that a program would find at this path really is.
std::string look_through_views(const Machine& machine, const Target& target,
                               const std::optional<std::string>& persistent_home, const PathRules& rules,
                               const std::string& path);

}  // namespace sbx
