#include "changes/ages.hpp"

#include <sys/xattr.h>
#include <unistd.h>

#include "base/text.hpp"
#include "changes/scan.hpp"
#include "changes/slot_notes.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/strings.hpp"
#include "util/times.hpp"

namespace sbx::changes {
namespace {

constexpr const char* kAgesNote = "/ages";

}  // namespace

// The note's own time is the start of the last run. One from before the overlay was last empty means nothing.
Ages::Ages(const Slot& slot) : slot_(slot), last_run_(first_run_on(slot)) {
  const auto note = link_status_of(slot.path + kAgesNote);
  if (!note || !is_later(note->st_mtim, last_run_)) return;
  last_run_ = note->st_mtim;
  text_ = read_note(slot, kAgesNote);
  for (std::string_view entry : split(text_, kNul)) {
    const auto seconds = static_cast<time_t>(parse_number(take_field(entry, " "), INT64_MAX).value_or(0));
    const auto rest = static_cast<long>(parse_number(take_field(entry, " "), INT32_MAX).value_or(0));
    times_.emplace_hint(times_.end(), entry, timespec{seconds, rest});
  }
}

timespec Ages::since(std::string_view path) const {
  if (const auto own = times_.find(path); own != times_.end()) return own->second;
  for (std::string above = std::string(path) + '/'; !above.empty();) {
    if (const auto tree = times_.find(above); tree != times_.end()) return tree->second;
    above.pop_back();
    above.resize(above.rfind('/') + 1);
  }
  return last_run_;
}

// Only through the directories that the host has too, so a new node_modules costs one entry.
void Ages::gather(int directory, const std::string& prefix, Times& found) const {
  const auto entries = list_entries_at(directory, ".");
  if (!entries) found[prefix] = first_run_on(slot_);
  for (const auto& [name, type] : entries.value_or(std::vector<DirectoryEntry>())) {
    const std::string path = prefix + name;
    const Fd inner = S_ISDIR(type) && name != ".git" ? open_at(directory, name.c_str(), O_RDONLY | O_NOFOLLOW) : Fd();
    const bool is_copy =
        inner.valid() && fgetxattr(inner.get(), "user.overlay.origin", nullptr, 0) >= 0 && !is_opaque(inner.get());
    found[is_copy ? path : path + '/'] = since(path);
    if (is_copy) gather(inner.get(), path + '/', found);
  }
}

void Ages::begin_run() const {
  const std::string path = slot_.path + kAgesNote;
  Times found;
  gather(open_path(slot_.upper().c_str(), O_PATH).get(), "", found);
  if (found.empty() || found.contains("")) return static_cast<void>(unlink(path.c_str()));
  std::string text;
  for (const auto& [name, time] : found) text += text_of("{} {} {}{}", time.tv_sec, time.tv_nsec, name, '\0');
  if (text != text_) replace_file(path, text);
  set_time_to_now(path);
}

}  // namespace sbx::changes
