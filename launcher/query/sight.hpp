// How a plan's mounts show the host's files, worked out without making them.
#pragma once

#include "plan/layout.hpp"

namespace sbx::query {

// Looks a path up as a fresh sandbox would.
ResolvedPath resolve_inside(const Layout& layout, const Machine& machine, std::string_view path);

// These take a path without symlinks.
bool shows_hosts_file(const Layout& layout, std::string_view path);
bool is_read_only_inside(const Layout& layout, std::string_view path);

}  // namespace sbx::query
