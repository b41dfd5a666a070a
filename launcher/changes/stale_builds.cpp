#include "changes/stale_builds.hpp"

#include "git/ignores.hpp"
#include "git/layout.hpp"
#include "util/files.hpp"
#include "util/times.hpp"

namespace sbx::changes {

std::set<std::string> built_since(const Slot& slot, const std::vector<Change>& changes) {
  if (!git::work_tree_around(slot.target)) return {};
  std::map<std::string, timespec> earliest;  // by directory, with its slash
  for (const Change& change : changes) {
    if (change.kind != Change::Kind::changed || change.is_directory()) continue;
    for (size_t end = 0; end != std::string::npos; end = change.path.find('/', end + 1)) {
      timespec& time =
          earliest.try_emplace(change.path.substr(0, end == 0 ? 0 : end + 1), change.now.st_ctim).first->second;
      if (is_later(time, change.now.st_ctim)) time = change.now.st_ctim;
    }
  }
  Beneath tree(slot.target);
  git::IgnoredDirectories ignored(slot.target, [](std::string_view /*unheard*/) {});
  std::set<std::string> built;
  for (const auto& [directory, time] : earliest) {
    for (const auto& [name, type] :
         list_entries_at(tree.directory_of(directory), ".").value_or(std::vector<DirectoryEntry>())) {
      const auto file = name.starts_with('.') ? std::nullopt : tree.status_of(directory + name);
      if (file && is_later(file->st_mtim, time) && ignored.has(tree.whole(directory + name)))
        built.insert(tree.whole(directory + name));
    }
  }
  return built;
}

}  // namespace sbx::changes
