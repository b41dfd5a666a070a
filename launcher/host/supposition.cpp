#include "host/supposition.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "util/path.hpp"

namespace sbx {

Supposition::Supposition(const Machine& real, std::string path, bool is_directory)
    : real_(real), path_(std::move(path)), is_directory_(is_directory), existing_(path_) {
  while (existing_ != "/" && !real_.link_status_of(existing_)) existing_.resize(parent_of(existing_).size());
}

bool Supposition::is_supposed(std::string_view path) const {
  return !path.empty() && is_within(path_, path) && is_beneath(path, existing_);
}

mode_t Supposition::type_of(std::string_view path) const { return path == path_ && !is_directory_ ? S_IFREG : S_IFDIR; }

std::optional<struct stat> Supposition::status_of(Path path) const {
  return is_supposed(path) ? link_status_of(path) : real_.status_of(path);
}

std::optional<struct stat> Supposition::link_status_of(Path path) const {
  if (!is_supposed(path)) return real_.link_status_of(path);
  struct stat status = real_.link_status_of(existing_).value();
  status.st_mode = type_of(path) | 0755;
  status.st_size = 0;
  return status;
}

std::optional<std::vector<DirectoryEntry>> Supposition::list_entries(Path path) const {
  const bool is_there = is_supposed(path) && S_ISDIR(type_of(path));
  auto entries = is_there ? std::vector<DirectoryEntry>() : real_.list_entries(path);
  if (!entries || !is_beneath(path_, path) || !is_within(path, existing_)) return entries;
  std::string_view rest = relative_to(path_, path);
  const std::string name(take_field(rest, "/"));
  entries->insert(std::ranges::upper_bound(*entries, name, {}, &DirectoryEntry::name),
                  {name, type_of(join_path(path, name))});
  return entries;
}

bool Supposition::permits(Path path, int access_mode) const {
  return is_supposed(path) || real_.permits(path, access_mode);
}

bool Supposition::is_on_writable_mount(Path path) const {
  return real_.is_on_writable_mount(is_supposed(path) ? existing_ : path);
}

}  // namespace sbx
