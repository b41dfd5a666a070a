#include "changes/transcripts.hpp"

#include <sys/sendfile.h>
#include <unistd.h>

#include "changes/slot_notes.hpp"
#include "changes/upper_file.hpp"
#include "host/glob.hpp"
#include "host/local.hpp"
#include "util/content.hpp"
#include "util/files.hpp"
#include "util/replacement.hpp"

namespace sbx::changes {
namespace {

// False if neither is the other's beginning.
bool carry_transcript(const UpperFile& copy, const struct stat& status) {
  const Fd own = copy.open(O_RDONLY | O_NONBLOCK);
  require(check(own.get(), "read", copy.on_disk().c_str()));
  const Fd directory = make_and_open_directory(AT_FDCWD, parent_of(copy.path()));
  require(check(directory.get(), "open the directory of", copy.path().c_str()));
  const std::string name(base_name(copy.path()));
  const Fd hosts =
      open_at(directory.get(), name.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK, S_IRUSR | S_IWUSR);
  struct stat present {};
  require(check(hosts.get(), "write", copy.path().c_str()));
  require(fstat(hosts.get(), &present), "examine", copy.path().c_str());
  if (!S_ISREG(present.st_mode) || !starts_alike(own.get(), hosts.get(), copy.path())) return false;
  if (present.st_size >= status.st_size) return true;
  if (present.st_size == 0) give_to_owner_of(directory.get(), hosts.get());
  require(lseek(hosts.get(), 0, SEEK_END), "write", copy.path().c_str());
  for (off_t done = present.st_size; done < status.st_size;) {
    const auto left = static_cast<size_t>(status.st_size - done);
    if (require(sendfile(hosts.get(), own.get(), &done, left), "write", copy.path().c_str()) == 0) break;
  }
  // Agents list their conversations by these.
  const timespec times[] = {status.st_atim, status.st_mtim};
  futimens(hosts.get(), times);
  require(fsync(hosts.get()), "write", copy.path().c_str());
  return true;
}

bool is_changed_since(const struct stat& file, const std::optional<struct stat>& note) {
  return !note ||
         std::tie(file.st_ctim.tv_sec, file.st_ctim.tv_nsec) >= std::tie(note->st_mtim.tv_sec, note->st_mtim.tv_nsec);
}

void carry_matches(const UpperFile& base, const std::string& pattern, bool is_hidden, Moment moment,
                   const run::Warn& warn) {
  // Or those that the overlay keeps would all be compared each time, and come back after the user deletes them.
  const std::string note = join_path(base.lease().slot.shown(), name_for(base.path()));
  const auto last_carried = is_hidden ? link_status_of(note) : std::nullopt;
  bool has_carried = false;
  bool has_failed = false;
  for (const std::string& found : certain_matches(this_machine(), base.on_disk(), pattern)) {
    const UpperFile copy = base.beneath(found == base.on_disk() ? "." : relative_to(found, base.on_disk()));
    try {
      const auto status = copy.status();
      if (!status || !S_ISREG(status->st_mode) || !is_changed_since(*status, last_carried)) continue;
      has_carried = true;
      const bool may_remove = !is_hidden && moment != Moment::while_in_use;
      if (carry_transcript(copy, *status)) {
        if (may_remove) copy.remove();
        continue;
      }
      warn(text_of("{} is not the host's with more at its end, so the host keeps its own; the sandbox's is {}",
                   copy.path(), may_remove ? copy.set_aside() : copy.on_disk()));
    } catch (const Error& error) {
      has_failed = true;
      warn(text_of("{} stays in the overlay for now: {}", copy.path(), error.what()));
    }
  }
  if (!is_hidden || !has_carried || has_failed || moment == Moment::while_in_use) return;
  make_directories(base.lease().slot.shown(), S_IRWXU);
  replace_file(note, "");
}

}  // namespace

void carry_transcripts(const SandboxPlan& sandbox, const std::vector<Lease>& leases, Moment moment,
                       const run::Warn& warn) {
  for (const PathPattern& rule : sandbox.transcripts) {
    const auto base = UpperFile::at(rule.path, sandbox.layout, leases);
    if (!base || !base->status()) continue;
    const bool is_hidden = std::ranges::any_of(sandbox.hidden, [&](const HiddenPath& hidden) {
      return hidden.has_stand_in && is_within(rule.path, hidden.path);
    });
    if (!is_hidden || moment != Moment::before_run) carry_matches(*base, rule.pattern, is_hidden, moment, warn);
  }
}

}  // namespace sbx::changes
