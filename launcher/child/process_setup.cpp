#include "child/process_setup.hpp"

#include <poll.h>
#include <sys/prctl.h>

#include <algorithm>
#include <csignal>

#include "child/descriptors.hpp"
#include "child/injector_file.hpp"
#include "confine/rulesets.hpp"
#include "util/passing.hpp"
#include "util/path.hpp"

namespace sbx::child {
namespace {

using kernel::call;
using Step = Failure::Step;

// A domain without rules still keeps signals, ptrace and /proc inside, on which the views rely.
Status add_bare_domain(const ProcessPlan& plan, Rulesets& rulesets) {
  const Confinement bare{.promises = kAllPromises, .allowed_calls = plan.confinement.allowed_calls};
  return rulesets.begin(bare, layers_for(bare, plan.landlock_abi), false);
}

bool adds_nothing_to(const FileGrant& outer, const FileGrant& inner) {
  return inner.resolved && outer.resolved && inner.grantor == outer.grantor && outer.permissions.has(inner.permissions);
}

Status add_rules(const ProcessPlan& plan, const Invocation& invocation, Rulesets& rulesets) {
  if (plan.is_audited()) return add_bare_domain(plan, rulesets);
  SBX_TRY(rulesets.begin(plan.confinement, plan.layers, plan.stage_two.narrows_paths));
  for (const int fd : invocation.kept_fds) SBX_TRY(rulesets.add_descriptor(fd));
  for (const PortGrant& grant : plan.ports) SBX_TRY(rulesets.add(grant));
  const FileGrant* outer = nullptr;
  for (const FileGrant& grant : plan.grants) {
    if (outer != nullptr && is_beneath(grant.path, outer->path)) {
      if (adds_nothing_to(*outer, grant)) continue;
    } else {
      outer = &grant;
    }
    SBX_TRY(rulesets.add(
        {grant.path.c_str(), grant.permissions, grant.grantor, grant.optional, grant.resolved, grant.is_file}));
  }
  for (const LoaderGrant& grant : plan.program_grants) {
    SBX_TRY(rulesets.add({grant.path.c_str(), grant.permissions, grant.grantor, true}));
  }
  return {};
}

}  // namespace

Status enter_cgroup(int members) { return members < 0 ? Status{} : check(write_all(members, "0"), "enter the cgroup"); }

Status die_with(pid_t parent) {
  SBX_TRY(check(call(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL), "tie the program to its init"));
  return call(SYS_getppid) == parent ? Status{} : Status{"start the program: its init is gone"};
}

Status await_gate(int gate) {
  pollfd opened{gate, POLLIN, 0};
  SBX_TRY(check(call(SYS_ppoll, &opened, 1, nullptr, nullptr, 0), "wait for the supervisor"));
  return opened.revents == POLLIN ? Status{} : Status{"start the program: its supervisor is gone"};
}

ProcessSetup::ProcessSetup(const ProcessPlan& plan, const Invocation& invocation)
    : plan_(plan), invocation_(invocation), privileges_(plan.credentials), image_(plan, invocation) {}

Status ProcessSetup::prepare_stage_two() {
  const StageTwo& stage = plan_.stage_two;
  if (!stage.needed()) return {};
  InjectorFile injector;
  SBX_TRY(provide_injector(stage, injector));
  stage_two::Handoff handoff{.library_fd = injector.fd,
                             .added_first_preload = stage.first_preload.empty() ? 0U : 1U,
                             .observed = plan_.observation ? 1U : 0U};
  if (stage.narrows_paths && !plan_.is_audited()) SBX_TRY(keep_across_exec(handoff.ruleset_fd = second_ruleset_));
  if (!stage.narrows_calls || plan_.observation) return image_.hand_off(injector.path, handoff, {});
  seccomp::FilterSpec spec = filter_for(plan_.confinement, layers_for(plan_.confinement, plan_.landlock_abi));
  spec.only_loader_calls = true;  // none of which tests the ids
  const auto filter = compile(spec, *assembler_);
  return filter.empty() ? Status{"compile the seccomp filter", nullptr, E2BIG}
                        : image_.hand_off(injector.path, handoff, filter);
}

Status ProcessSetup::apply_landlock() {
  if (plan_.directory) SBX_TRY(check(call(SYS_chdir, plan_.directory->c_str()), "change to", plan_.directory->c_str()));
  Rulesets rulesets;
  SBX_TRY(add_rules(plan_, invocation_, rulesets));
  second_ruleset_ = rulesets.take_second().release();
  SBX_TRY(forbid_new_privileges());
  return rulesets.enforce_first(plan_.all_threads);
}

Status ProcessSetup::give_up_privileges(const Ties& ties) {
  SBX_TRY(enter_cgroup(ties.cgroup));
  if (!plan_.credentials.keeps_privileges) SBX_TRY(privileges_.drop());
  if (ties.parent != 0) SBX_TRY(die_with(ties.parent));  // a change of ids would undo it
  SBX_TRY(prepare_stage_two());
  // The loader would only warn, and run the program without it.
  if (const char* library = plan_.serving ? plan_.serving->library.c_str() : ""; *library != '\0')
    SBX_TRY(check(open_path(library, O_RDONLY).get(), "read", library));
  SBX_TRY(set_limits(plan_.limits, ties.zygote >= 0 && !plan_.credentials.account ? 1 : 0));
  if (plan_.stage_two.needed() || plan_.serving) SBX_TRY(check_room_for_loader());
  image_.fill_in_own_pid();

  // A short read is impossible at this size; a cookie of zero would only make exec fail.
  if (!plan_.has_program()) return {};
  return check(call(SYS_getrandom, &cookie_, sizeof cookie_, 0), "get random bytes");
}

Status ProcessSetup::close_descriptors(const Ties& ties) const {
  int own[] = {ties.observer, ties.report, ties.cgroup, ties.zygote, ties.gate, second_ruleset_};
  std::ranges::sort(own);
  return plan_.has_program() ? close_all_but(invocation_.kept_fds, own) : Status{};
}

Status ProcessSetup::install_filter(int observer) const {
  if (!plan_.use_seccomp) return {};
  seccomp::FilterSpec filter = filter_for(plan_.confinement, plan_.layers);
  filter.cookie = cookie_;
  filter.all_threads = plan_.all_threads;
  if (!plan_.observation) return seccomp::install(compile(filter, *assembler_), filter.all_threads);

  // Stage 2 cannot have a listener as well, so this filter is the exact one, and the observer lends the allowance.
  filter.selection = layers_for(plan_.confinement, plan_.landlock_abi).selection;
  filter.watched = &plan_.observation->watched;
  filter.diverts_errors = plan_.observation->sees_errors;
  SBX_TRY(check(call(SYS_write, observer, &filter.self, sizeof filter.self), "reach the observer"));
  int listener = -1;
  SBX_TRY(seccomp::install(compile(filter, *assembler_), filter.all_threads, &listener));
  SBX_TRY(check(send_descriptor(observer, listener, cookie_), "reach the observer"));
  if (!plan_.stage_two.is_early) return {};
  return check(call(SYS_seccomp, stage_two::kMark, 0, nullptr), "reach the observer");
}

Failure ProcessSetup::run(const Ties& ties) {
  if (const Failure failure = enter_domain(ties)) return failure;
  return become_program(ties);
}

Failure ProcessSetup::enter_domain(const Ties& ties) {
  if (const Failure failure{Step::build_sandbox, close_descriptors(ties)}) return failure;
  const Fd gate(ties.gate);
  if (const Failure failure{Step::build_sandbox, apply_landlock()}) return failure;
  return {Step::build_sandbox, gate.valid() ? await_gate(gate.get()) : Status{}};
}

Failure ProcessSetup::inherit_domain(int second_ruleset, const Ties& ties) {
  second_ruleset_ = second_ruleset;
  if (const Failure failure{Step::build_sandbox, close_descriptors(ties)}) return failure;
  return {Step::build_sandbox,
          plan_.stage_two.is_early && second_ruleset >= 0 ? landlock::enforce(second_ruleset) : Status{}};
}

Failure ProcessSetup::become_program(const Ties& ties) {
  if (const Failure failure{Step::build_sandbox, give_up_privileges(ties)}) return failure;
  if (const Failure failure{Step::install_filter, install_filter(ties.observer)}) return failure;
  return {Step::exec, plan_.has_program() ? image_.exec(cookie_) : Status{}};
}

void ProcessSetup::write_past_filter(int fd, std::string_view text) const {
  call(SYS_write, fd, text.data(), text.size(), 0, 0, cookie_);
}

}  // namespace sbx::child
