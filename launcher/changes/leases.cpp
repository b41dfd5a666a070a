#include "changes/leases.hpp"

#include "host/local.hpp"
#include "plan/overlays.hpp"
#include "util/files.hpp"

namespace sbx::changes {
namespace {

// No launch starts there, so a rehearsal neither sees anybody's changes nor keeps anybody from a slot. If it is killed,
// the next one takes over what it left.
constexpr const char* kRehearsalDirectory = "/proc/self/rehearsal";

}  // namespace

Leases::~Leases() {
  for (auto lease = leases_.rbegin(); is_rehearsal_ && lease != leases_.rend(); ++lease) remove_slot(*lease);
}

void Leases::prepare(const Policy& policy, Target& target, const run::Warn& warn) {
  is_rehearsal_ = target.purpose == Purpose::rehearsal;
  std::set<std::string> hide_rules;
  for (const auto& [key, rule] : policy.hide) hide_rules.insert(rule.spares ? '!' + key : key);
  const Project project = is_rehearsal_ ? project_known_by_path(kRehearsalDirectory) : project_at(working_directory());
  if (!is_rehearsal_ && !project.is_noted && !link_status_of(project.directory) &&
      !slots_of_predecessors(project).empty())
    warn(warning_of_predecessors(project));
  Resolver resolver(this_machine());
  for (const OverlayTarget& directory : overlay_targets(policy, resolver)) {
    if (directory.retention != Retention::keep) continue;
    const Lease& lease = leases_.emplace_back(lease_slot(project, directory.path, hide_rules));
    target.kept_overlays[directory.path] = {lease.slot.upper(), lease.slot.work(), lease.common_hide_rules};
    if (lease.replaces_another) warn(warning_of_predecessors({directory.path}));
    if (lease.slot.number == 1) continue;
    warn(text_of("the overlay of {} is in use, so this launch takes slot {}, which has changes of its own",
                 directory.path, lease.slot.number));
  }
}

bool Leases::open(const Plan& plan) {
  own_pids_ = plan.sandbox().own_pids;
  return plan.sandbox().layout.has_kept_overlays();
}

Status Leases::begin_inside(const run::Inside& inside) {
  for (const Lease& lease : leases_) {
    if (!own_pids_) SBX_TRY(note_namespace(lease.lock.get(), inside.proc));
  }
  return {};
}

std::vector<int> Leases::kept_inside() const {
  std::vector<int> locks;
  locks.reserve(leases_.size());
  for (const Lease& lease : leases_) locks.push_back(lease.lock.get());
  return locks;
}

void Leases::end_inside() {
  for (const Lease& lease : leases_) {
    if (!own_pids_) forget_namespace(lease.lock.get());
  }
}

}  // namespace sbx::changes
