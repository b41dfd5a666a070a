#include "supervise/session.hpp"

#include <algorithm>
#include <csignal>

#include "changes/store.hpp"
#include "net/relay_service.hpp"
#include "plan/overlays.hpp"
#include "spawn/failure.hpp"
#include "spawn/in_place.hpp"
#include "spawn/prepare.hpp"
#include "supervise/supervisor.hpp"
#include "util/files.hpp"
#include "util/tree.hpp"

namespace sbx::supervise {
namespace {

class Runner {
 public:
  Runner(Policy policy, Session session) : policy_(std::move(policy)), session_(std::move(session)) {}

  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner() { remove_stand_in(); }

  [[noreturn]] void run() {
    lease_overlays();
    if (session_.watcher != nullptr) session_.target.observation = session_.watcher->observation(policy_);
    Host host = inspect_host();
    for (;;) {
      const Plan plan = prepare_plan(policy_, host, session_.target);
      if (host.no_namespaces && stand_in_for_private_tmp(plan)) continue;
      for (const std::string& warning : plan.warnings) warn_once(warning);
      create_directories(plan);
      const child::Failure failure = plan.is_supervised() ? supervise(plan) : exec_in_place(plan);
      if (plan.confinement.own_pids && (host.no_fresh_proc = lack_of_fresh_proc(failure))) continue;
      using Phase = child::Failure::Phase;
      if (failure.phase > (plan.is_supervised() ? Phase::set_up_namespaces : Phase::create_namespaces))
        throw error_for(failure);
      // Nothing has changed yet, and a plan without namespaces may do, or can name the rules that need them.
      host.no_namespaces = lack_of_namespaces(failure);
    }
  }

 private:
  void warn_once(const std::string& warning) {
    if (warned_.insert(warning).second) session_.warn(warning);
  }

  // Best effort must not grant the host's /tmp, and without any the compilers fail. A new directory gives away nothing.
  bool stand_in_for_private_tmp(const Plan& plan) {
    if (!policy_.private_tmp || !policy_.has_path_rules() || !stand_in_.empty()) return false;
    std::string path = Resolver().resolve(temporary_directory().value_or("/tmp")).path + "/sbx-XXXXXX";
    if (mkdtemp(path.data()) == nullptr) return false;
    policy_.writable.push_back({stand_in_ = path, false, {"private_tmp"}});
    if (plan.account) require(lchown(path.c_str(), plan.account->uid, plan.account->gid), "give away", path.c_str());
    policy_.env.set["TMPDIR"] = path;
    return session_.target.needs_parent = true;
  }

  void remove_stand_in() const {
    try {
      if (!stand_in_.empty()) remove_tree(AT_FDCWD, stand_in_);
    } catch (const Error& error) {  // the program's own status matters more
      session_.warn(error.what());
    }
  }

  void lease_overlays() {
    Resolver resolver;
    for (const OverlayTarget& directory : overlay_targets(policy_, resolver)) {
      if (directory.retention != Retention::keep) continue;
      occupy_standard_streams();
      std::set<std::string> hide_rules;
      for (const auto& [key, rule] : policy_.hide) hide_rules.insert(rule.spares ? '!' + key : key);
      const auto& [slot, lock, common_hide_rules] =
          leases_.emplace_back(changes::lease_slot(working_directory(), directory.path, hide_rules));
      session_.target.kept_overlays[directory.path] = {slot.upper(), slot.work(), common_hide_rules};
      if (slot.number == 1) continue;
      warn_once(text_of("the overlay of {} is in use, so this launch takes slot {}, which has changes of its own",
                        directory.path, slot.number));
    }
  }

  // The sandbox chooses how many of these there are.
  void hear(const net::Event& event) {
    constexpr size_t kMostWarnings = 20;
    if (session_.watcher != nullptr) session_.watcher->hear(event);
    if (warned_.size() >= kMostWarnings) return;
    if (event.kind == net::Event::Kind::trouble) warn_once(event.text);
    if (event.kind != net::Event::Kind::private_address) return;
    warn_once(text_of("{} leads to {}, which no wildcard reaches; list that name itself to allow it", event.text,
                      event.endpoint.address.text()));
  }

  child::Failure supervise(const Plan& plan) {
    occupy_standard_streams();
    std::vector<int> locks;
    for (const changes::Lease& lease : leases_) locks.push_back(lease.lock.get());
    Supervision supervision{locks, session_.title, session_.on_start,
                            !plan.watched.empty() || plan.relay || plan.observation};
    std::optional<net::RelayService> gateway;
    if (plan.relay)
      supervision.attendants.push_back(&gateway.emplace(*plan.relay, [this](const net::Event& event) { hear(event); }));
    std::optional<observe::Observer> observer;
    if (session_.watcher != nullptr) {
      session_.watcher->begin(policy_, plan);
      supervision.attendants.push_back(&observer.emplace(plan, *session_.watcher, session_.warn));
    }
    Ending ending = run_supervised(plan, supervision);
    if (ending.failure) return ending.failure;
    if (observer) session_.watcher->finish(ending.wait_status == 0);
    if (observer && observer->had_to_kill() && ending.wait_status == SIGKILL) ending.wait_status = SIGSYS;
    for (const std::string& path : plan.watched) {
      if (!link_status_of(path)) continue;
      session_.warn(
          text_of("{} appeared during the run. It makes git take hooks and settings from elsewhere; remove it before "
                  "you run git there",
                  path));
    }
    remove_stand_in();
    end_likewise(ending);
  }

  Policy policy_;
  std::string stand_in_;
  Session session_;
  std::vector<changes::Lease> leases_;
  std::set<std::string> warned_;
};

}  // namespace

bool may_need_supervisor(const Policy& policy) {
  const auto is_kept = [](const OverlayRule& rule) { return rule.retention == Retention::keep; };
  return policy.pid_namespace || policy.network.needs_relay() || policy.limits.contains(Limit::timeout) ||
         !policy.projects.empty() || policy.home == HomeMode::overlay ||
         std::any_of(policy.overlays.begin(), policy.overlays.end(), is_kept);
}

void run_session(Policy policy, Session session) { Runner(std::move(policy), std::move(session)).run(); }

}  // namespace sbx::supervise
