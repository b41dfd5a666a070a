#include "changes/own_copies.hpp"

#include "changes/merge_settings.hpp"
#include "changes/slot_notes.hpp"
#include "changes/upper_file.hpp"
#include "host/local.hpp"
#include "plan/stand_ins.hpp"
#include "util/files.hpp"
#include "util/strings.hpp"

namespace sbx::changes {
namespace {

class OwnCopies {
 public:
  OwnCopies(const Plan& plan, const std::vector<Lease>& leases, const run::Warn& warn)
      : plan_(plan), leases_(leases), warn_(warn) {}

  void settle(const Policy& policy) {
    for (const HiddenPath& hidden : plan_.sandbox().hidden) {
      const auto rule = hidden.has_stand_in ? policy.hide.find(hidden.rule.value()) : policy.hide.end();
      if (rule == policy.hide.end() || !std::holds_alternative<Unshared>(rule->second.stand_in)) continue;
      const auto copy = UpperFile::at(hidden.path, plan_.sandbox().layout, leases_);
      if (copy && !copy->lease().common_hide_rules.contains(rule->first)) withdraw(*copy, hidden.exists());
    }
    for (const ShownFile& file : plan_.sandbox().shown) {
      const auto* const filter = std::get_if<Filter>(&file.how);
      const auto copy = UpperFile::at(file.path, plan_.sandbox().layout, leases_);
      if (filter == nullptr || !copy) continue;
      if (!copy->lease().common_hide_rules.contains(file.rule)) filter_anew(*copy, *filter);
      if (file.content) catch_up(*copy, filter->format, *file.content);
    }
    for (const auto& [directory, paths] : withdrawn_) {
      warn_(
          text_of("the overlay's {} may hold secrets or other projects' work from an earlier run; what it had is now "
                  "in {}",
                  some_of(paths), directory));
    }
  }

 private:
  // A file that is rewritten by a rename does not say where it came from, so `is_suspect` says that it may be a copy.
  void withdraw(const UpperFile& copy, bool is_suspect) {
    const auto status = copy.status();
    if (status && S_ISDIR(status->st_mode)) {
      for (const std::string& name : list_directory(copy.on_disk()).value_or(std::vector<std::string>()))
        withdraw(copy.beneath(name), false);
    }
    if (!status || !S_ISREG(status->st_mode)) return;
    if (!is_suspect && !this_machine().has_attribute(copy.on_disk(), "user.overlay.origin")) return;
    if (const auto content = copy.read(); content && content == read_small_file(copy.path())) return copy.remove();
    copy.set_aside();
    withdrawn_[copy.lease().slot.set_aside()].push_back(copy.path());
  }

  void filter_anew(const UpperFile& copy, const Filter& filter) {
    const auto status = copy.status();
    if (!status || !S_ISREG(status->st_mode)) return;
    const auto content = copy.read();
    std::optional<std::string> filtered;
    try {
      const SandboxPlan& sandbox = plan_.sandbox();
      const Audience audience =
          audience_of(sandbox.projects, sandbox.work_trees, plan_.process().invocation.environment);
      if (content) filtered = filter_text(filter, *content, audience).text;
    } catch (const Error&) {  // then all of it goes
    }
    if (filtered && filtered == content) return;
    copy.set_aside();
    withdrawn_[copy.lease().slot.set_aside()].push_back(copy.path());
    if (filtered) copy.write(*filtered);
  }

  // Or a rule that the user has added on the host would never hold inside.
  void catch_up(const UpperFile& copy, FileFormat format, const std::string& shown) {
    const std::string note = join_path(copy.lease().slot.shown(), name_for(copy.path()));
    const std::string base = read_small_file(note).value_or("");
    if (base == shown) return;
    const auto status = copy.status();
    const auto own = status ? copy.read() : std::nullopt;
    if (status && (S_ISCHR(status->st_mode) || own == base || own == shown)) {
      copy.remove();
    } else if (const auto merged = own ? merge_settings(format, base, shown, *own) : std::nullopt) {
      copy.write(*merged);
    } else if (status) {
      warn_(
          text_of("{} has changed on the host, and the sandbox's own version cannot be merged with that; it is now {}",
                  copy.path(), copy.set_aside()));
    }
    make_directories(copy.lease().slot.shown(), S_IRWXU);
    replace_file(note, shown);
  }

  const Plan& plan_;
  const std::vector<Lease>& leases_;
  const run::Warn& warn_;
  std::map<std::string, std::vector<std::string>> withdrawn_;  // by where they went
};

}  // namespace

void settle_own_copies(const Policy& policy, const Plan& plan, const std::vector<Lease>& leases,
                       const run::Warn& warn) {
  OwnCopies(plan, leases, warn).settle(policy);
  for (const Lease& lease : leases) {
    std::set<std::string> settled;
    for (const auto& [key, rule] : policy.hide) {
      const bool hides_original =
          std::holds_alternative<Unshared>(rule.stand_in) || std::holds_alternative<Filter>(rule.stand_in);
      if (hides_original && !lease.common_hide_rules.contains(key)) settled.insert(key);
    }
    if (!settled.empty()) add_common_hide_rules(lease.slot, settled);
  }
}

}  // namespace sbx::changes
