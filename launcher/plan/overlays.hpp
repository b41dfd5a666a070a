// Copy-on-write views.
#pragma once

#include "plan/layout.hpp"
#include "plan/path_rules.hpp"

namespace sbx {

struct OverlayTarget : ResolvedPath {
  Retention retention = Retention::keep;
  bool is_home = false;
  Origin origin;
};

// The overlay home and `overlays`, one for each real directory.
std::vector<OverlayTarget> overlay_targets(const Policy& policy, Resolver& resolver);

// Throws unless $HOME names a directory that a view can replace.
ResolvedPath home_to_replace(Resolver& resolver);

// The kernel refuses a lower layer with mounts in it. Such a directory gets an overlay of its own for each of its
// subdirectories, and a copy of its files.
void split_overlays_at_mounts(const PathRules& rules, Layout& layout, Plan& plan);

// Whether a kept overlay holds a copy of something at or beneath `path`, from a time when it was not hidden.
bool holds_copy_of(const std::string& path, const std::string& root, const Mount& overlay);

}  // namespace sbx
