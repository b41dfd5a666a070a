#include <unistd.h>

#include <chrono>

#include "changes/apply.hpp"
#include "changes/diff.hpp"
#include "cli/change_selection.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "policy/json.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/path.hpp"
#include "util/strings.hpp"

namespace sbx::cli {
namespace {

using changes::Change;
using changes::Slot;

constexpr size_t kLargestDiffed = size_t{16} << 20;
constexpr std::string_view kKinds[] = {"added", "changed", "deleted"};

// Silent unless the work drags on, and on a terminal.
class Progress {
 public:
  explicit Progress(size_t total) : total_(isatty(STDERR_FILENO) != 0 ? total : 0) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    if (shown_) write_all(STDERR_FILENO, "\r\033[K");
  }

  void step() {
    if (++done_ > total_ || std::chrono::steady_clock::now() < next_) return;
    write_all(STDERR_FILENO, text_of("\rsbx-launch: {} of {}", done_, total_));
    next_ = std::chrono::steady_clock::now() + std::chrono::milliseconds(100);
    shown_ = true;
  }

 private:
  size_t total_;
  size_t done_ = 0;
  bool shown_ = false;
  std::chrono::steady_clock::time_point next_ = std::chrono::steady_clock::now() + std::chrono::milliseconds(400);
};

changes::FileVersion version_of(const std::string& root, const std::string& path, const struct stat& file) {
  return {file.st_mode, file.st_mode != 0 ? changes::content_of(root, path, file, kLargestDiffed) : std::nullopt};
}

// Bytes that are not UTF-8, and direction overrides, belong in a patch but not on a terminal.
void print_patch(std::string_view patch) {
  if (isatty(STDOUT_FILENO) == 0) return print_raw(patch);
  for (const std::string_view line : split(patch, "\n")) {
    const std::string safe = replace_all(printable(line), "\\x09", "\t");
    const bool is_edit = line[0] == '+' || line[0] == '-';
    print_raw((is_edit ? coloured(safe, line[0] == '+' ? Colour::green : Colour::red, STDOUT_FILENO) : safe) + '\n');
  }
}

}  // namespace

int changes_list(const Arguments& arguments) {
  using json::Value;
  ChangeSelection selection(arguments, false);
  selection.pass_over_stranded();
  Value list = Value::array();
  std::string text;
  for (const Slot& slot : selection.slots()) {
    const std::vector<Change> changes = selection.changes_in(slot);
    for (size_t index = 0; index < changes.size(); ++index) {
      if (is_evident(changes, index)) continue;
      const std::string name =
          selection.name_of(join_path(slot.target, changes[index].path)) + (changes[index].is_directory() ? "/" : "");
      const std::string_view kind = kKinds[static_cast<size_t>(changes[index].kind)];
      text +=
          text_of("{:<8} {}{}\n", kind, printable(name), slot.number == 1 ? "" : text_of("  (slot {})", slot.number));
      list.children.push_back(Value::object()
                                  .add("change", Value::string(kind))
                                  .add("path", Value::lossy_string(name))
                                  .add("overlay", Value::lossy_string(slot.target))
                                  .add("slot", Value::number(slot.number)));
    }
  }
  print_raw(arguments.has("--json") ? json::write(list) : text);
  return 0;
}

int changes_diff(const Arguments& arguments) {
  ChangeSelection selection(arguments, false);
  selection.pass_over_stranded();
  if (selection.is_in_subdirectory()) print_warning(text_of("this patch is to be applied in {}", selection.project()));
  for (const Slot& slot : selection.slots()) {
    for (const Change& change : selection.changes_in(slot)) {
      if (change.is_directory()) continue;
      std::string name = selection.name_from(selection.project(), join_path(slot.target, change.path));
      if (name.starts_with('/')) name.erase(0, 1);
      print_patch(changes::patch_for(name, version_of(slot.target, change.path, change.old),
                                     version_of(slot.upper(), change.path, change.now)));
    }
  }
  return 0;
}

int changes_apply(const Arguments& arguments) {
  ChangeSelection selection(arguments, true);
  selection.pass_over_stranded();
  std::vector<std::vector<Change>> work;
  std::set<std::string, PathOrder> files;
  std::set<std::string, PathOrder> taken;  // also the directories that go
  size_t conflicts = 0;
  for (const Slot& slot : selection.slots()) {
    const std::vector<Change>& changes = work.emplace_back(selection.changes_in(slot));
    std::set<std::string, PathOrder> own;
    for (const Change& change : changes) {
      const std::string path = join_path(slot.target, change.path);
      if (!change.is_directory()) files.insert(path);
      const bool is_exclusive = !change.is_directory() || change.kind == Change::Kind::deleted;
      const auto beneath = taken.lower_bound(path);
      if (find_enclosing(taken, path) != taken.end() ||
          (is_exclusive && beneath != taken.end() && is_within(*beneath, path))) {
        fail("two slots have changed {}; choose one with --slot", selection.name_of(path));
      }
      if (is_exclusive) own.insert(path);
    }
    taken.merge(own);
    for (const auto& [path, reason] :
         arguments.has("--force") ? std::vector<changes::Conflict>() : changes::conflicts_of(slot, changes)) {
      print_error(text_of("{}: the original {}", selection.name_of(path), reason));
      ++conflicts;
    }
  }
  if (conflicts > 0) fail("nothing was applied; discard those changes, or overwrite the originals with --force");
  for (size_t index = 0; index < work.size(); ++index) {
    // An earlier slot may have made some of this one's directories.
    if (index > 0) {
      const std::string& target = selection.slots()[index].target;
      std::erase_if(work[index], [&](const Change& change) {
        const auto made = change.kind == Change::Kind::added && change.is_directory()
                              ? link_status_of(join_path(target, change.path))
                              : std::nullopt;
        return made && S_ISDIR(made->st_mode);
      });
    }
    Progress progress(work[index].size());
    changes::apply_changes(selection.slots()[index], work[index], [&] { progress.step(); });
  }
  print_note(text_of("applied the changes to {} {}", files.size(), files.size() == 1 ? "file" : "files"));
  return 0;
}

int changes_discard(const Arguments& arguments) {
  const ChangeSelection selection(arguments, true);
  if (selection.is_in_subdirectory() && arguments.operands().empty() && !confirmed("discard all its changes?"))
    return 1;
  for (const Slot& slot : selection.slots()) {
    for (const std::string& path : selection.paths_in(slot)) changes::discard_changes(slot, path);
  }
  return 0;
}

}  // namespace sbx::cli
