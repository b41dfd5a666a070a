#include "run/lost_work.hpp"

#include <algorithm>

#include "host/local.hpp"
#include "util/files.hpp"
#include "util/strings.hpp"

namespace sbx::run {
namespace {

std::vector<DirectoryEntry> entries_of(const std::string& directory) {
  return list_entries(directory).value_or(std::vector<DirectoryEntry>());
}

// Mount points do not count, whether they are in use or not. A tree that is too large to look through counts.
bool holds_data(const std::string& path, dev_t device, size_t& budget) {
  const auto file = link_status_of(path);
  if (!file || file->st_dev != device) return false;
  if (!S_ISDIR(file->st_mode)) return S_ISREG(file->st_mode) && file->st_size > 0;
  return std::ranges::any_of(entries_of(path), [&](const DirectoryEntry& entry) {
    return --budget == 0 || holds_data(join_path(path, entry.name), device, budget);
  });
}

}  // namespace

bool LostWork::open(const Plan& plan) {
  if (policy_.home != HomeMode::empty || policy_.projects.empty()) return false;
  layout_ = &plan.sandbox().layout;
  home_ = resolve_path(home_directory().value_or("/")).path;
  const auto home = layout_->mounts.find(home_);
  return home != layout_->mounts.end() && home->second.kind == Mount::Kind::scratch;
}

Status LostWork::begin_inside(const Inside& inside) {
  warn_ = &inside.warn;
  return {};
}

void LostWork::look_in(const std::string& directory, dev_t device, std::vector<std::string>& found) const {
  for (const auto& [name, type] : entries_of(directory)) {
    const std::string path = join_path(directory, name);
    if (is_name_of_tools(name)) continue;
    if (S_ISREG(type) && layout_->nodes.contains(path)) continue;  // sbx has put it there
    const auto mount = layout_->mounts.lower_bound(path);
    size_t budget = 200;
    if (mount == layout_->mounts.end() || !is_within(mount->first, path)) {
      if (holds_data(path, device, budget)) found.push_back(path);
    } else if (mount->first != path && S_ISDIR(type)) {
      look_in(path, device, found);
    }
  }
}

void LostWork::account(Outcome& /*outcome*/) {
  std::vector<std::string> found;
  if (const auto home = link_status_of(home_)) {
    // The second is where installers put what the user means to run.
    for (const std::string& place : {home_, home_ + "/.local/bin"}) look_in(place, home->st_dev, found);
  }
  std::ranges::sort(found);
  if (!found.empty())
    (*warn_)(text_of("the sandbox's home is thrown away, and with it {}; --rw keeps a directory", some_of(found)));
}

}  // namespace sbx::run
