#include "changes/leases.hpp"

#include "changes/ages.hpp"
#include "changes/repositories.hpp"
#include "changes/slot_notes.hpp"
#include "host/local.hpp"
#include "plan/overlays.hpp"
#include "plan/project.hpp"
#include "util/files.hpp"

namespace sbx::changes {
namespace {

// No launch starts there, so a rehearsal neither sees anybody's changes nor keeps anybody from a slot. If it is killed,
// the next one takes over what it left.
constexpr const char* kRehearsalDirectory = "/proc/self/rehearsal";

// A box has one overlay of a directory, wherever it is started. It belongs to the granted project around that, or else
// to the directory itself. One that exists is found even if the grants have changed.
Project project_for_box(const Policy& policy, const std::string& target) {
  std::vector<std::string> candidates;
  Resolver resolver(this_machine());
  for (std::string path = target; !is_home_or_above(path, resolver); path = std::string(parent_of(path)))
    candidates.push_back(path);
  candidates.push_back(working_directory());  // where earlier releases put it
  for (const std::string& path : candidates) {
    Project project = project_at(path);
    for (const Slot& slot : slots_of(project)) {
      if (slot.target == target && (slot.box == policy.box || is_shared_with_boxes(slot))) return project;
    }
  }
  for (const PathEntry& granted : policy.projects) {
    if (is_within(target, granted.path)) return project_at(granted.path);
  }
  return project_at(target);
}

// Under whatever name the policy hid them, these are their real ones.
std::set<std::string> unseen_in(const std::string& target, const SandboxPlan& sandbox) {
  std::set<std::string> unseen;
  for (const HiddenPath& hidden : sandbox.hidden) {
    if (hidden.exists() && is_beneath(hidden.path, target)) unseen.emplace(relative_to(hidden.path, target));
    for (const Symlink& link : hidden.links) {
      if (is_beneath(link.path, target) && sandbox.layout.whiteouts.contains(link.path))
        unseen.emplace(relative_to(link.path, target));
    }
  }
  return unseen;
}

}  // namespace

Leases::~Leases() {
  for (auto lease = leases_.rbegin(); lease != leases_.rend(); ++lease) {
    if (is_rehearsal_ || (is_refused_ && !lease->made.empty() && is_fresh(lease->slot))) remove_slot(*lease);
  }
}

void Leases::prepare(const Policy& policy, Target& target, const run::Warn& warn) {
  is_rehearsal_ = target.purpose == Purpose::rehearsal;
  std::set<std::string> hide_rules;
  for (const auto& [key, rule] : policy.hide) {
    if (!std::holds_alternative<Login>(rule.stand_in))
      hide_rules.insert(hide_rules.end(), rule.spares ? '!' + key : key);
  }
  const Project project = is_rehearsal_ ? project_known_by_path(kRehearsalDirectory) : project_at(working_directory());
  const bool is_for_box = !is_rehearsal_ && !policy.box.empty();
  if (!is_rehearsal_ && !is_for_box && !project.is_noted && !link_status_of(project.directory) &&
      !slots_of_predecessors(project).empty())
    warn(warning_of_predecessors(project));
  Resolver resolver(this_machine());
  for (const OverlayTarget& directory : overlay_targets(policy, resolver)) {
    if (directory.retention != Retention::keep) continue;
    const Lease& lease = leases_.emplace_back(lease_slot(is_for_box ? project_for_box(policy, directory.path) : project,
                                                         directory.path, policy.box, hide_rules));
    target.kept_overlays[directory.path] = {lease.slot.upper(), lease.slot.work(), lease.common_hide_rules,
                                            lease.slot.outside()};
    if (lease.replaces_another) warn(warning_of_predecessors({directory.path}));
    // A home's overlay is large and seldom applied, so no launch waits for this there.
    if (!directory.is_home && !is_fresh(lease.slot)) {
      catch_up_with_host(lease.slot, warn);
      Ages(lease.slot).begin_run();
    }
    if (!lease.is_spare) continue;
    warn(text_of(
        "the overlay of {} is in use, so this launch takes slot {}, and does not see what other launches have changed "
        "there{}",
        directory.path, lease.slot.number,
        directory.is_home ? ", such as tools that they installed and settings made inside" : ""));
  }
}

bool Leases::open(const Plan& plan) {
  own_pids_ = plan.sandbox().own_pids;
  for (const Lease& lease : leases_) {
    if (!is_rehearsal_) note_unseen(lease.slot, unseen_in(lease.slot.target, plan.sandbox()));
  }
  return plan.sandbox().layout.has_kept_overlays();
}

Status Leases::begin_inside(const run::Inside& inside) {
  for (const Lease& lease : leases_) {
    if (!own_pids_) SBX_TRY(note_namespace(lease.lock.get(), inside.proc));
  }
  return {};
}

void Leases::begin() {
  try {
    std::for_each(leases_.begin(), leases_.end(), remove_used_work);
  } catch (const Error&) {  // the next launch meets it, before anything runs
  }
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
