#include "run/run.hpp"

#include <unistd.h>

#include <csignal>

#include "child/placement.hpp"
#include "plan/namespaces.hpp"
#include "run/cgroup.hpp"
#include "run/cover_watch.hpp"
#include "run/directories.hpp"
#include "run/git_watch.hpp"
#include "run/in_place.hpp"
#include "run/lost_work.hpp"
#include "run/plan_cache.hpp"
#include "run/probes.hpp"
#include "run/sampler.hpp"
#include "run/supervisor.hpp"
#include "util/children.hpp"
#include "util/strings.hpp"

namespace sbx::run {
namespace {

// These are met by the services that a Run is given, or not at all.
constexpr Needs kMetByServices{Need::store, Need::snapshot, Need::relay, Need::http};

// setenv may free the list that another thread is reading, so the old one is left as it is.
void export_variable(std::string_view name, std::string_view value) {
  Environment environment = Environment::of_this_process();
  environment.set(name, value);
  const auto* const entries = new std::vector<std::string>(environment.entries());
  environ = (new std::vector<char*>(c_strings(*entries)))->data();
}

}  // namespace

Run::Run(const Policy& policy, Options options)
    : policy_(policy), options_(std::move(options)), knows_host_(options_.host.has_value()) {
  Needs withheld = kMetByServices;
  for (const auto& service : options_.services) withheld -= service->offers();
  require_offered(policy_, options_.way, withheld);
}

Run::~Run() {
  if (child_.pidfd.valid() && !outcome_) {
    kill(child_.pid, SIGKILL);
    reap(child_.pid);
  }
  clean_up();
}

// The sandbox ends first, because it may still be using what the services hold.
void Run::clean_up() {
  supervisor_.reset();
  cgroup_.reset();
  own_services_.clear();
  options_.services.clear();
}

void Run::check() { make_plan(); }

void Run::start() {
  if (const auto failure = try_to_start()) throw error_for(*failure);
}

std::optional<StartFailure> Run::try_to_start() {
  if (starts_child() && (options_.target.is_measured || needs_of(policy_).has_any(kSupervisedNeeds))) {
    hand_to_supervisor();
    return std::nullopt;
  }
  if (starts_child() && start_remembered_plan()) return std::nullopt;
  if (!options_.services.empty() && options_.way != Way::trial && !is_rehearsal()) occupy_standard_streams();
  for (const auto& service : options_.services) service->prepare(policy_, options_.target, warn_);
  if (options_.way == Way::command && !is_rehearsal()) start_helper();
  for (;;) {
    const std::vector<std::string> warnings = make_plan();
    if (starts_child() && plan_->sandbox().is_supervised) {
      hand_to_supervisor();
      return std::nullopt;
    }
    if (!make_cgroup()) continue;
    for (const std::string& warning : warnings) warn_once(warning);
    auto failure = attempt();
    if (!failure || !learn_from(*failure)) return failure;
  }
}

// If it fails, it may name what has since been removed. A fresh plan either works or gives the true error.
bool Run::start_remembered_plan() {
  const auto hit = options_.cache != nullptr ? options_.cache->find(policy_, options_.target) : std::nullopt;
  if (!hit) return false;
  plan_ = hit->plan;
  create_directories(*plan_);
  return !start_in_child(*plan_, hit->invocation, options_.target, child_);
}

Host& Run::inspected_host() {
  if (!options_.host) {
    options_.host = inspect_host();
    if (policy_.best_effort) options_.host->no_seccomp = probe_seccomp();
  }
  return *options_.host;
}

void Run::start_helper() {
  if (!policy_.pid_namespace || policy_.network.mode == NetworkMode::host || !child::has_other_cpu()) return;
  if (policy_.best_effort) return;  // the host is probed, and must not seem to lack what the helper has used up
  // The helper would count among the program's processes, or be in the way when the launcher changes its cgroup.
  for (const Limit limit : {Limit::processes, Limit::memory, Limit::cpus}) {
    if (policy_.limits.contains(limit)) return;
  }
  occupy_standard_streams();
  constexpr int kAll = CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWNET;
  helper_ = std::make_unique<child::NamespaceHelper>(namespaces_for(kAll, policy_, inspected_host()));
}

// Returns the warnings. The host is probed only where the answer could change the plan, and trying would not do.
std::vector<std::string> Run::make_plan() {
  Host& host = inspected_host();
  if (!offers_of(options_.way).has(Need::cgroup))
    host.no_cgroups = {"a cgroup takes a supervisor", "start a new program in the sandbox"};
  // make_shared would move the plan by way of the stack.
  const auto plan = [&] { plan_.reset(new Plan(sbx::make_plan(policy_, host, options_.target))); };
  plan();
  // There is no way back from half a namespace.
  if (!knows_host_ && plan_->sandbox().namespaces.flags != 0 &&
      (policy_.best_effort || options_.way == Way::enter || apparmor_restricts_namespaces())) {
    host.no_namespaces = probe_namespaces(host);
    if (host.no_namespaces) plan();
  }
  return is_rehearsal() ? std::vector<std::string>() : plan_->findings().settle(policy_.best_effort);
}

// False if it turns out that there is none to be had, so that another plan has to be made.
bool Run::make_cgroup() {
  cgroup_.reset();
  if (!plan_->sandbox().cgroup || is_rehearsal()) return true;
  try {
    occupy_standard_streams();
    cgroup_ = std::make_unique<Cgroup>(*plan_->sandbox().cgroup);
  } catch (const Error& error) {
    options_.host->no_cgroups = {error.what(), "start it from a service or a scope with Delegate=yes"};
  }
  return cgroup_ != nullptr;
}

std::optional<StartFailure> Run::attempt() {
  auto helper = plan_->sandbox().is_supervised ? std::move(helper_) : nullptr;
  helper_.reset();  // or the program would inherit it as a child
  create_directories(*plan_);
  for (const auto& service : options_.services) service->before_start();
  if (options_.way == Way::trial || is_rehearsal()) {
    for (const auto& service : options_.services) service->open(*plan_);
    return try_in_child(*plan_, options_.check, outcome_.emplace());
  }
  if (options_.way == Way::enter) return enter();
  if (starts_child()) {
    // Namespaces that are missing now may be there next time.
    if (options_.cache != nullptr && !host()->no_namespaces) options_.cache->remember(policy_, options_.target, plan_);
    return start_in_child(*plan_, plan_->process().invocation, options_.target, child_);
  }
  if (!plan_->sandbox().is_supervised) return start_in_place(*plan_, options_.report_fd);

  occupy_standard_streams();
  supervisor_ =
      std::make_unique<Supervisor>(*plan_, Supervision{open_services(), options_.title, warn_, options_.report_fd < 0});
  auto failure = supervisor_->start(std::move(helper));
  if (failure) supervisor_.reset();
  return failure;
}

std::optional<StartFailure> Run::enter() {
  if (TemporaryDirectory directory(warn_); directory.open(*plan_)) {
    directory.leave_to_remover();
    export_variable("TMPDIR", *plan_->sandbox().temporary_directory);
  }
  return start_in_place(*plan_);
}

std::vector<Service*> Run::open_services() {
  if (own_services_.empty()) {
    own_services_.push_back(std::make_unique<TemporaryDirectory>(warn_));
    own_services_.push_back(std::make_unique<CoverWatch>());
    own_services_.push_back(std::make_unique<GitWatch>(warn_));
    own_services_.push_back(std::make_unique<LostWork>(policy_));
    own_services_.push_back(std::make_unique<Sampler>());
  }
  std::vector<Service*> opened;
  if (cgroup_) opened.push_back(cgroup_.get());
  for (const Services* services : {&options_.services, &own_services_}) {
    for (const auto& service : *services) {
      if (service->open(*plan_)) opened.push_back(service.get());
    }
  }
  if (options_.last_service != nullptr && options_.last_service->open(*plan_)) opened.push_back(options_.last_service);
  return opened;
}

// Whether the failure shows what the host lacks, while another plan can still be tried. That plan may do without the
// feature, or else can name the rules that need it.
bool Run::learn_from(const StartFailure& failure) {
  using enum child::Failure::Step;
  if (knows_host_) return false;
  Host& host = *options_.host;
  if (failure.step == mount_proc && !host.no_fresh_proc) {
    host.no_fresh_proc = missing_fresh_proc();
    return true;
  }
  const bool may_be_spoilt = !plan_->sandbox().is_supervised && failure.step != create_namespaces;
  if (failure.step > set_up_namespaces || may_be_spoilt || host.no_namespaces) return false;
  host.no_namespaces = missing_namespaces(failure);
  return true;
}

void Run::hand_to_supervisor() {
  if (!options_.start_supervisor) fail("this sandbox needs a supervisor, which cannot be started from here");
  child_ = options_.start_supervisor(options_.target);
}

Outcome Run::wait() {
  if (supervisor_) outcome_ = supervisor_->wait();
  if (!outcome_ && !child_.pidfd.valid()) fail("there is no program to wait for");
  if (!outcome_) outcome_ = Outcome::from_wait_status(wait_for(child_.pidfd.get()));
  return *outcome_;
}

void Run::wait_and_exit() {
  const Outcome outcome = wait();
  [[maybe_unused]] const Supervisor* const finished = supervisor_.release();  // it holds only descriptors and memory
  clean_up();
  exit_like(outcome);
}

void Run::warn_once(std::string_view text) {
  if (warned_.emplace(text).second) options_.warn(text);
}

void run_and_exit(const Policy& policy, Options options) {
  Run run(policy, std::move(options));
  run.start();
  run.wait_and_exit();
}

}  // namespace sbx::run
