#include "changes/transcripts.hpp"

#include <unistd.h>

#include "changes/growth.hpp"
#include "changes/slot_notes.hpp"
#include "changes/upper_file.hpp"
#include "host/glob.hpp"
#include "host/local.hpp"
#include "util/files.hpp"
#include "util/replacement.hpp"
#include "util/strings.hpp"
#include "util/times.hpp"

namespace sbx::changes {
namespace {

// Where the host's are hidden, the overlay keeps its copies. A note then names those that began inside, and its time
// says when they were last carried: or they would all be compared each time, and come back after the user deletes them.
class Transcripts {
 public:
  Transcripts(const TranscriptRule& rule, UpperFile base, bool is_hidden, const run::Warn& warn)
      : rule_(rule), base_(std::move(base)), is_hidden_(is_hidden), warn_(warn) {
    const std::string text = is_hidden ? read_small_file(note_).value_or("") : "";
    for (const std::string_view name : split(text, kNul)) begun_inside_.emplace(name);
  }

  void carry_out(Moment moment) {
    const auto last_carried = is_hidden_ ? link_status_of(note_) : std::nullopt;
    bool has_carried = false;
    for (const std::string& found : certain_matches(this_machine(), base_.on_disk(), rule_.pattern)) {
      const std::string name(found == base_.on_disk() ? "." : relative_to(found, base_.on_disk()));
      attempt(name, [&](const UpperFile& copy, const struct stat& status) {
        if (last_carried && is_later(last_carried->st_mtim, status.st_ctim)) return;
        has_carried = true;
        const bool may_remove = !is_hidden_ && moment != Moment::while_in_use;
        if (!give_to_host(copy, name)) {
          warn_(text_of("{} differs on the two sides, so the host keeps its own; the sandbox's is {}", copy.path(),
                        may_remove ? copy.set_aside() : copy.on_disk()));
        } else if (may_remove) {
          copy.remove();
        }
      });
    }
    if (!is_hidden_ || !has_carried || has_failed_ || moment == Moment::while_in_use) return;
    make_directories(base_.lease().slot.shown(), S_IRWXU);
    replace_file(note_, join(begun_inside_, kNul));
  }

  // Or one that was continued outside would be resumed inside from where it had been.
  void carry_in() {
    for (const std::string& name : begun_inside_) {
      attempt(name, [&](const UpperFile& copy, const struct stat& status) {
        const auto original = link_status_of(copy.path());
        if (!original || !S_ISREG(original->st_mode) || !is_later(original->st_mtim, status.st_mtim)) return;
        const Fd hosts = open_resolved(AT_FDCWD, copy.path().c_str(), O_RDONLY | O_NONBLOCK);
        const Fd own = copy.open(O_RDWR | O_NONBLOCK);
        require(check(std::min(hosts.get(), own.get()), "open", copy.path().c_str()));
        append_growth(hosts.get(), own.get(), rule_.refuse, copy.path());
      });
    }
  }

 private:
  template <typename Work>
  void attempt(const std::string& name, Work work) {
    const UpperFile copy = base_.beneath(name);
    try {
      if (const auto status = copy.status(); status && S_ISREG(status->st_mode)) work(copy, *status);
    } catch (const Error& error) {
      has_failed_ = true;
      warn_(text_of("{} stays as it is on both sides for now: {}", copy.path(), error.what()));
    }
  }

  bool give_to_host(const UpperFile& copy, const std::string& name) {
    const Fd own = copy.open(O_RDONLY | O_NONBLOCK);
    require(check(own.get(), "read", copy.on_disk().c_str()));
    const Fd directory = make_and_open_directory(AT_FDCWD, parent_of(copy.path()));
    require(check(directory.get(), "open the directory of", copy.path().c_str()));
    const Fd hosts = open_at(directory.get(), std::string(base_name(copy.path())).c_str(),
                             O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK, S_IRUSR | S_IWUSR);
    struct stat present {};
    require(check(hosts.get(), "write", copy.path().c_str()));
    require(fstat(hosts.get(), &present), "examine", copy.path().c_str());
    if (!S_ISREG(present.st_mode)) return false;
    if (present.st_size == 0) {
      give_to_owner_of(directory.get(), hosts.get());
      begun_inside_.insert(name);
    }
    return append_growth(own.get(), hosts.get(), rule_.refuse, copy.path());
  }

  const TranscriptRule& rule_;
  const UpperFile base_;
  const bool is_hidden_;
  const run::Warn& warn_;
  const std::string note_ = join_path(base_.lease().slot.shown(), name_for(base_.path()));
  std::set<std::string> begun_inside_;
  bool has_failed_ = false;
};

}  // namespace

void carry_transcripts(const SandboxPlan& sandbox, const std::vector<Lease>& leases, Moment moment,
                       const run::Warn& warn) {
  for (const TranscriptRule& rule : sandbox.transcripts) {
    const auto base = UpperFile::at(rule.path, sandbox.layout, leases);
    if (!base || !base->status()) continue;
    const bool is_hidden = std::ranges::any_of(sandbox.hidden, [&](const HiddenPath& hidden) {
      return hidden.has_stand_in && is_within(rule.path, hidden.path);
    });
    Transcripts transcripts(rule, *base, is_hidden, warn);
    is_hidden&& moment == Moment::before_run ? transcripts.carry_in() : transcripts.carry_out(moment);
  }
}

}  // namespace sbx::changes
