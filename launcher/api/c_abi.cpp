// The functions of <sbx/sbx.h>. No exception gets past them.
#include <sbx/sbx.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "api/children.hpp"
#include "api/enter.hpp"
#include "api/services.hpp"
#include "api/spawner.hpp"
#include "host/local.hpp"
#include "policy/flags.hpp"
#include "policy/keys.hpp"
#include "policy/loader.hpp"
#include "policy/profiles.hpp"
#include "query/description.hpp"
#include "run/forecast.hpp"
#include "util/strings.hpp"

struct sbx_policy {
  sbx::Policy policy;
  bool is_blank = true;
  void (*report)(const char*, void*) = nullptr;
  void* data = nullptr;
};

struct sbx_sandbox : sbx::api::Spawner {
  using Spawner::Spawner;
};

namespace sbx::api {
namespace {

int code_of(const Error& error) {
  if (error.exit_status() == kExitNotFound) return SBX_ERROR_NOT_FOUND;
  if (error.exit_status() == kExitNotExecutable) return SBX_ERROR_NOT_EXECUTABLE;
  if (error.cause() == Error::Cause::unenforceable) return SBX_ERROR_UNENFORCEABLE;
  return error.cause() == Error::Cause::system ? SBX_ERROR_SYSTEM : SBX_ERROR_POLICY;
}

int fill(sbx_error* error, int code, std::string_view message) {
  if (error == nullptr) return code;
  error->code = code;
  TextWriter(error->message).put(message);
  return code;
}

template <typename Action>
int guarded(sbx_error* error, Action action) noexcept {
  try {
    try {
      action();
      return fill(error, 0, "");
    } catch (const Error& failure) {
      return fill(error, code_of(failure), printable(failure.what()));
    }
  } catch (const std::exception& failure) {
    return fill(error, SBX_ERROR_SYSTEM, failure.what());
  }
}

template <typename Make>
auto guarded_pointer(sbx_error* error, Make make) noexcept {
  decltype(make()) made = nullptr;
  guarded(error, [&] { made = make(); });
  return made;
}

template <typename T>
T* given(T* argument) {
  if (argument == nullptr) fail("an argument is NULL");
  return argument;
}

char* copy_of(const std::string& text) {
  char* const copy = strdup(text.c_str());
  return copy != nullptr ? copy : throw std::bad_alloc();
}

// A document can fail halfway, so it is merged into a copy.
template <typename Merge>
int load(sbx_policy* handle, sbx_error* error, Merge merge) {
  return guarded(error, [&] {
    Policy merged = given(handle)->policy;
    try {
      merge(PolicyLoader(merged));
    } catch (const Error& failure) {
      throw Error(failure.what());  // a file that cannot be read is a mistake too
    }
    handle->policy = std::move(merged);
    handle->is_blank = false;
  });
}

const Policy& confining_policy(const sbx_policy* handle) {
  if (given(handle)->is_blank) fail("the policy is blank; load one, or give it promises or paths");
  return handle->policy;
}

run::Warn warn_of(const sbx_policy& handle) {
  return [report = handle.report, data = handle.data](std::string_view message) {
    if (report != nullptr) report(printable(message).c_str(), data);
  };
}

Target target_of(const char* const* argv, const sbx_spawn_options& options) {
  if (options.size != sizeof options) fail("the size in sbx_spawn_options is not one that this library knows");
  Target target{{}, options.environment != nullptr ? Environment(options.environment) : Environment::of_this_process()};
  while (*argv != nullptr) target.command.emplace_back(*argv++);
  if (options.directory != nullptr) target.directory = options.directory;
  target.descriptors.emplace();
  for (size_t i = 0; i < options.descriptor_count; ++i) {
    target.descriptors->push_back({given(options.descriptors)[i].from, options.descriptors[i].to});
  }
  return target;
}

struct OwnedOutcome : sbx_outcome {
  explicit OwnedOutcome(const Ended& ended) : sbx_outcome{} {
    using Seconds = std::chrono::duration<double>;
    const run::Outcome& outcome = ended.outcome;
    end = static_cast<sbx_end>(outcome.end);
    status = outcome.reported_status().value_or(-1);
    signal = outcome.reported_signal().value_or(0);
    if (outcome.call) call = (call_name = kernel::syscall_name(*outcome.call)).c_str();
    wall_seconds = Seconds(outcome.usage.wall).count();
    cpu_seconds = Seconds(outcome.usage.cpu).count();
    peak_memory = outcome.usage.peak_memory;
    exact = outcome.usage.is_exact ? 1 : 0;
    wait_status = ended.wait_status;
    out = take(ended.record->spools[0], streams[0]);
    err = take(ended.record->spools[1], streams[1]);
  }

  static sbx_bytes take(std::optional<Spool>& spool, std::string& kept) {
    if (!spool) return {};
    kept = spool->content();
    spool.reset();
    return {kept.c_str(), kept.size()};
  }

  std::string call_name;
  std::string streams[2];
};
static_assert(SBX_END_VIOLATION == static_cast<int>(run::Outcome::End::violation));

std::optional<Capturing> capturing_of(const sbx_capture_options* options) {
  if (options == nullptr) return std::nullopt;
  if (options->size != sizeof *options) fail("the size in sbx_capture_options is not one that this library knows");
  const char* const input = options->input_size > 0 ? static_cast<const char*>(given(options->input)) : "";
  return Capturing{{input, options->input_size}, options->max_output};
}

void spawn(sbx_sandbox* sandbox, const char* const* argv, const sbx_spawn_options* options, sbx_child* child,
           bool is_measured = false, const sbx_capture_options* capture = nullptr) {
  constexpr sbx_spawn_options kDefaults = SBX_SPAWN_OPTIONS_INIT;
  *given(child) = {0, -1};
  Target target = target_of(given(argv), options != nullptr ? *options : kDefaults);
  target.is_measured = is_measured;
  run::Child spawned = given(sandbox)->spawn(std::move(target), capturing_of(capture));
  *child = {spawned.pid, spawned.pidfd.release()};
}

int pidfd_of(const sbx_child* child) {
  if (given(child)->pidfd < 0) fail("the child has been waited for already");
  return child->pidfd;
}

Ended reap(sbx_child& child, bool wants_outcome) {
  const Fd pidfd(std::exchange(child.pidfd, -1));
  return reap_child(child.pid, pidfd.get(), wants_outcome);
}

}  // namespace
}  // namespace sbx::api

using namespace sbx;
using namespace sbx::api;

const char* sbx_version() { return SBX_VERSION; }

void sbx_free(char* text) { std::free(text); }

char* sbx_profiles(sbx_error* error) {
  return guarded_pointer(error, [] {
    std::string names;
    for (const Profile& profile : all_profiles()) names += profile.name + '\n';
    return copy_of(names);
  });
}

sbx_policy* sbx_policy_new() { return new (std::nothrow) sbx_policy; }

sbx_policy* sbx_policy_copy(const sbx_policy* policy) {
  return guarded_pointer(nullptr, [&] { return new sbx_policy(*given(policy)); });
}

void sbx_policy_free(sbx_policy* policy) { delete policy; }

int sbx_policy_load_file(sbx_policy* policy, const char* path, sbx_error* error) {
  return load(policy, error, [&](PolicyLoader loader) { loader.merge_file(given(path)); });
}

int sbx_policy_load_json(sbx_policy* policy, const char* text, sbx_error* error) {
  return load(policy, error, [&](PolicyLoader loader) { loader.merge_text(given(text), "the policy"); });
}

int sbx_policy_load_profile(sbx_policy* policy, const char* name, sbx_error* error) {
  return load(policy, error, [&](PolicyLoader loader) { loader.merge_profile(given(name)); });
}

int sbx_policy_set(sbx_policy* policy, const char* flag, const char* value, sbx_error* error) {
  const std::string_view name = flag != nullptr ? flag : "";
  if (name == "--policy") return sbx_policy_load_file(policy, value, error);
  if (name == "--profile") return sbx_policy_load_profile(policy, value, error);
  return guarded(error, [&] {
    const Option& option = option_named(name);
    if (option.value_name.empty() != (value == nullptr))
      fail("{} {}", name, value == nullptr ? "needs a value" : "takes no value");
    PathExpander expander(this_machine());
    apply_option(option, value != nullptr ? value : "", given(policy)->policy, expander);
    policy->is_blank = policy->is_blank && name == "--best-effort";
  });
}

void sbx_policy_on_warning(sbx_policy* policy, void (*report)(const char*, void*), void* data) {
  if (policy == nullptr) return;
  policy->report = report;
  policy->data = data;
}

char* sbx_policy_describe(const sbx_policy* policy, sbx_error* error) {
  return guarded_pointer(error, [&] {
    const Policy& described = given(policy)->policy;
    const run::Forecast forecast = run::forecast(described, Way::spawn, services_for(described));
    return copy_of(query::describe(described, forecast.host, forecast.plan, forecast.obstacles()));
  });
}

char* sbx_policy_json(const sbx_policy* policy, sbx_error* error) {
  return guarded_pointer(error, [&] { return copy_of(json::write(to_json(given(policy)->policy))); });
}

sbx_sandbox* sbx_prepare(const sbx_policy* policy, sbx_error* error) {
  return guarded_pointer(error, [&] { return new sbx_sandbox(confining_policy(policy), warn_of(*given(policy))); });
}

void sbx_sandbox_free(sbx_sandbox* sandbox) { delete sandbox; }

int sbx_spawn(sbx_sandbox* sandbox, const char* const* argv, const sbx_spawn_options* options, sbx_child* child,
              sbx_error* error) {
  return guarded(error, [&] { spawn(sandbox, argv, options, child); });
}

int sbx_wait(sbx_child* child, int* status, sbx_error* error) {
  return guarded(error, [&] {
    await_child(given(child)->pid, pidfd_of(child), std::nullopt);
    const int wait_status = reap(*child, false).wait_status;
    if (status != nullptr) *status = wait_status;
  });
}

int sbx_signal(const sbx_child* child, int signal, sbx_error* error) {
  return guarded(error, [&] { signal_child(given(child)->pid, pidfd_of(child), signal); });
}

const char* sbx_end_name(sbx_end end) {
  return static_cast<unsigned>(end) <= SBX_END_VIOLATION ? run::name_of(static_cast<run::Outcome::End>(end)) : nullptr;
}

void sbx_outcome_free(sbx_outcome* outcome) { delete static_cast<OwnedOutcome*>(outcome); }

sbx_outcome* sbx_wait_outcome(sbx_child* child, int timeout_ms, sbx_error* error) {
  sbx_outcome* outcome = nullptr;
  const int code = guarded(error, [&] {
    const auto timeout = timeout_ms >= 0 ? std::optional(std::chrono::milliseconds(timeout_ms)) : std::nullopt;
    if (await_child(given(child)->pid, pidfd_of(child), timeout)) outcome = new OwnedOutcome(reap(*child, true));
  });
  if (code == 0 && outcome == nullptr) fill(error, SBX_ERROR_TIMEOUT, "the child still runs");
  return outcome;
}

int sbx_spawn_measured(sbx_sandbox* sandbox, const char* const* argv, const sbx_spawn_options* options,
                       const sbx_capture_options* capture, sbx_child* child, sbx_error* error) {
  return guarded(error, [&] { spawn(sandbox, argv, options, child, true, capture); });
}

sbx_outcome* sbx_capture(sbx_sandbox* sandbox, const char* const* argv, const sbx_spawn_options* options,
                         const sbx_capture_options* capture, sbx_error* error) {
  constexpr sbx_capture_options kDefaults = SBX_CAPTURE_OPTIONS_INIT;
  sbx_child child{};
  if (sbx_spawn_measured(sandbox, argv, options, capture != nullptr ? capture : &kDefaults, &child, error) != 0)
    return nullptr;
  sbx_outcome* const outcome = sbx_wait_outcome(&child, -1, error);
  // The caller could not get at it.
  if (child.pidfd >= 0 && sbx_signal(&child, SIGKILL, nullptr) == 0) sbx_wait(&child, nullptr, nullptr);
  return outcome;
}

int sbx_enter(const sbx_policy* policy, sbx_error* error) {
  return guarded(error, [&] { enter(confining_policy(policy), warn_of(*given(policy))); });
}
