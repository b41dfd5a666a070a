#include "changes/upper_file.hpp"

#include <cstdio>

#include "util/error.hpp"
#include "util/files.hpp"
#include "util/opened_for_writing.hpp"
#include "util/replacement.hpp"
#include "util/tree.hpp"

namespace sbx::changes {

std::optional<UpperFile> UpperFile::at(const std::string& path, const Layout& layout,
                                       const std::vector<Lease>& leases) {
  const auto& [root, overlay] = layout.enclosing(parent_of(path));
  for (const Lease& lease : leases) {
    if (!overlay.upper.empty() && is_beneath(overlay.upper, lease.slot.path))
      return UpperFile(lease, path, join_path(overlay.upper, relative_to(path, root)));
  }
  return std::nullopt;
}

UpperFile UpperFile::beneath(std::string_view relative) const {
  return {*lease_, join_path(path_, relative), join_path(on_disk_, relative)};
}

Fd UpperFile::open(int flags) const { return open_resolved(AT_FDCWD, on_disk_.c_str(), flags | O_NOFOLLOW); }

Fd UpperFile::open_parent() const {
  Fd parent = open_resolved(AT_FDCWD, std::string(parent_of(on_disk_)).c_str(), O_PATH | O_DIRECTORY);
  require(check(parent.get(), "open the directory of", on_disk_.c_str()));
  return parent;
}

std::optional<struct stat> UpperFile::status() const {
  const Fd file = open(O_PATH);
  struct stat status {};
  if (!file.valid()) return absent_because(file.error(), on_disk_.c_str());
  require(fstat(file.get(), &status), "examine", on_disk_.c_str());
  return status;
}

std::optional<std::string> UpperFile::read() const { return read_regular_file(AT_FDCWD, on_disk_); }

void UpperFile::write(std::string_view content) const {
  const Fd parent = open_parent();
  const OpenedForWriting opened(parent.get());
  Replacement(parent.get(), std::string(base_name(on_disk_)), ".sbx-new").commit(content);
}

void UpperFile::remove() const {
  const Fd parent = open_parent();
  const OpenedForWriting opened(parent.get());
  remove_tree(parent.get(), std::string(base_name(on_disk_)));
}

std::string UpperFile::place_aside(bool replaces) const {
  const std::string first = lease_->slot.set_aside() + path_;
  make_directories(std::string(parent_of(first)), S_IRWXU);
  if (replaces) return first + ".before";
  std::string place = first;
  for (unsigned number = 2; link_status_of(place); ++number) place = text_of("{}.{}", first, number);
  return place;
}

std::string UpperFile::set_aside() const {
  std::string place = place_aside(false);
  const Fd parent = open_parent();
  const OpenedForWriting opened(parent.get());
  require(renameat(parent.get(), std::string(base_name(on_disk_)).c_str(), AT_FDCWD, place.c_str()), "set aside",
          on_disk_.c_str());
  return place;
}

std::string UpperFile::keep_aside(std::string_view content, bool replaces) const {
  std::string place = place_aside(replaces);
  replace_file(place, content);
  return place;
}

}  // namespace sbx::changes
