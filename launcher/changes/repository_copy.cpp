#include "changes/repository_copy.hpp"

#include <unistd.h>

#include "changes/slot_notes.hpp"
#include "util/content.hpp"
#include "util/files.hpp"
#include "util/path.hpp"
#include "util/strings.hpp"

namespace sbx::changes {
namespace {

class Copier {
 public:
  Copier(const Slot& slot, const GitPath& git, const std::string& into)
      : git_(git), host_(slot.target), upper_(slot.upper()) {
    places_ = {host_.whole(git.path), into, {}, {}, git.comes_with_files, first_change_to(slot, git.path)};
  }

  git::Places run() && {
    for (const Change& change : git_.inside) {
      const std::string path = change.path.substr(prefix_.size());
      if (!change.is_directory() || path == "objects") places_.touched.insert(path);
      if (S_ISREG(change.now.st_mode)) copy(upper_, path);
    }
    // Where the host has a link on the way, it has no repository at this path.
    const Fd host = host_.try_open(git_.path, O_PATH | O_DIRECTORY);
    if (host.error() == ENOTDIR) places_.host = places_.copy + "/none";
    if (host.valid()) copy_untouched("");
    link_objects();
    return std::move(places_);
  }

 private:
  std::vector<DirectoryEntry> entries_in(Beneath& tree, const std::string& path) const {
    const std::string whole = join_path('/' + prefix_, path).substr(1);
    const Fd directory = tree.try_open(whole, O_PATH | O_DIRECTORY);
    if (directory.error() == ENOENT || directory.error() == ENOTDIR) return {};
    require(check(directory.get(), "open", whole.c_str()));
    auto entries = list_entries_at(directory.get(), ".");
    if (!entries) require(-1, "list", whole.c_str());
    return std::move(*entries);
  }

  void copy(Beneath& tree, const std::string& path) const {
    if (path != "config" && !git::belongs_in_copy(path)) return;
    const Fd original = tree.try_open(prefix_ + path, O_RDONLY);
    if (original.error() == ENOENT) return;
    const std::string into = join_path(places_.copy, path == "config" ? git::kCopiedSettings : path);
    make_directories(std::string(parent_of(into)), S_IRWXU);
    copy_to_new_file(original, into);
  }

  void copy_untouched(const std::string& directory) {
    for (const auto& [name, type] : entries_in(host_, directory)) {
      const std::string path = directory + name;
      if (places_.touched.contains(path)) continue;
      if (S_ISREG(type)) copy(host_, path);
      if (S_ISDIR(type) && git::belongs_in_copy(path)) copy_untouched(path + '/');
    }
  }

  // Loose objects and packs, and nothing that points elsewhere or that git would take on trust.
  void link_objects() {
    for (const auto& [directory, kind] : entries_in(upper_, "objects")) {
      if (!S_ISDIR(kind) || (directory != "pack" && directory.size() != 2)) continue;
      places_.added_objects = upper_.whole(prefix_ + "objects");
      const std::string into = text_of("{}/objects/{}", places_.copy, directory);
      make_directories(into, S_IRWXU);
      for (const auto& [name, type] : entries_in(upper_, "objects/" + directory)) {
        if (!S_ISREG(type) || (directory == "pack" && !name.ends_with(".pack") && !name.ends_with(".idx"))) continue;
        const std::string object = text_of("{}/{}/{}", places_.added_objects, directory, name);
        require(symlink(object.c_str(), join_path(into, name).c_str()), "link to", object.c_str());
      }
    }
  }

  const GitPath& git_;
  const std::string prefix_ = git_.path.empty() ? "" : git_.path + '/';
  Beneath host_;
  Beneath upper_;
  git::Places places_;
};

}  // namespace

RepositoryCopy::RepositoryCopy(const Slot& slot, const GitPath& git)
    : sides_(Copier(slot, git, workspace_.path()).run()) {}

timespec first_change_to(const Slot& slot, const std::string& path) {
  struct statx file {};
  const std::string upper = join_path(slot.upper(), path);
  const long result = kernel::call(SYS_statx, AT_FDCWD, upper.c_str(), AT_SYMLINK_NOFOLLOW, STATX_BTIME, &file);
  if (result < 0 || (file.stx_mask & STATX_BTIME) == 0) return first_run_on(slot);
  return {file.stx_btime.tv_sec, file.stx_btime.tv_nsec};
}

}  // namespace sbx::changes
