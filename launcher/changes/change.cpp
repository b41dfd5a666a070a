#include "changes/change.hpp"

#include <climits>

#include "util/content.hpp"
#include "util/error.hpp"
#include "util/times.hpp"

namespace sbx::changes {

bool is_evident(const std::vector<Change>& changes, size_t index) {
  const Change& change = changes[index];
  const size_t neighbour = change.kind == Change::Kind::added ? index + 1 : index - 1;
  return change.is_directory() && change.kind != Change::Kind::changed && neighbour < changes.size() &&
         changes[neighbour].path.starts_with(change.path + '/');
}

bool is_same_version(const struct stat& file, const struct stat& other) {
  return file.st_ino == other.st_ino && file.st_mode == other.st_mode && file.st_size == other.st_size &&
         is_same_time(file.st_mtim, other.st_mtim);
}

bool has_same_content(Beneath& tree, const std::string& path, Beneath& other_tree, const std::string& other_path,
                      const struct stat& file) {
  if (S_ISLNK(file.st_mode))
    return tree.content_of(path, file, PATH_MAX) == other_tree.content_of(other_path, file, PATH_MAX);
  if (!S_ISREG(file.st_mode) || file.st_size == 0) return true;
  const Fd files[] = {tree.try_open(path, O_RDONLY), other_tree.try_open(other_path, O_RDONLY)};
  for (const Fd& opened : files) {
    if (opened.error() == EACCES || opened.error() == ENOENT) return false;
    require(check(opened.get(), "open", path.c_str()));
  }
  return sbx::has_same_content(files[0].get(), files[1].get(), path);
}

}  // namespace sbx::changes
