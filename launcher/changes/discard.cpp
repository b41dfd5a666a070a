#include "changes/discard.hpp"

#include <cstdio>

#include "base/text.hpp"
#include "changes/scan.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/opened_for_writing.hpp"
#include "util/tree.hpp"

namespace sbx::changes {
namespace {

constexpr const char* kDiscarded = "discarded";

// Half a tree would read as other changes, so it goes in one step first.
void take_out(int slot, int directory, const std::string& name) {
  const OpenedForWriting opened(directory);
  remove_tree(slot, kDiscarded);
  if (renameat(directory, name.c_str(), slot, kDiscarded) != 0 && errno != ENOENT) remove_tree(directory, name);
  remove_tree(slot, kDiscarded);
}

void keep_only(int slot, int directory, const std::string& prefix, const std::set<std::string, PathOrder>& pending) {
  const auto entries = list_entries_at(directory, ".");
  if (!entries) require(-1, "list", prefix.c_str());
  for (const auto& [name, type] : *entries) {
    const std::string path = prefix + name;
    const auto next = pending.lower_bound(path);
    if (next == pending.end() || !is_within(*next, path)) {
      take_out(slot, directory, name);
    } else if (S_ISDIR(type) && !pending.contains(path + '/')) {
      const Fd inner = open_at(directory, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
      require(check(inner.get(), "open", path.c_str()));
      // What is missing in an opaque one counts as deleted.
      if (!is_opaque(inner.get())) keep_only(slot, inner.get(), path + '/', pending);
    }
  }
}

}  // namespace

void discard_changes(const Slot& slot, const std::string& path) {
  Beneath store(slot.path);
  const Fd top = store.open("", O_PATH | O_DIRECTORY);
  Fd directory = store.open("", O_PATH | O_DIRECTORY);
  const std::string whole = path.empty() ? "upper" : "upper/" + path;
  std::string_view rest = whole;
  std::string name(take_field(rest, "/"));
  for (; !rest.empty(); name = take_field(rest, "/")) {
    directory = open_at(directory.get(), name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    if (directory.error() == ENOENT) return;
    const std::string reached = join_path(slot.target, path.substr(0, path.size() - rest.size()));
    if (!directory.valid() || (is_opaque(directory.get()) && link_status_of(join_path(slot.target, path))))
      fail("{} was deleted or replaced as a whole; discard that instead", reached);
  }
  take_out(top.get(), directory.get(), name);
  if (path.empty() && slot.has_original()) make_upper(slot);
}

void discard_everything(const Slot& slot) {
  discard_changes(slot, "");
  for (const std::string& directory : {slot.outside(), slot.set_aside(), slot.shown()})
    remove_tree(AT_FDCWD, directory);
}

void discard_all_but(const Slot& slot, const std::set<std::string, PathOrder>& pending) {
  if (pending.empty()) return discard_changes(slot, "");
  if (pending.contains("/")) return;
  Beneath store(slot.path);
  keep_only(store.open("", O_PATH).get(), store.open("upper", O_RDONLY | O_DIRECTORY).get(), "", pending);
}

}  // namespace sbx::changes
