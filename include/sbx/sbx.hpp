// A C++17 builder over <sbx/sbx.h>. Failures throw sbx::Error.
#pragma once

#include <sbx/sbx.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <cstdint>
#include <memory>
#include <new>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace sbx {
inline namespace v2 {

class Error : public std::runtime_error {
 public:
  Error(int code, const char* message) : std::runtime_error(message), code_(code) {}

  int code() const noexcept { return code_; }  // an SBX_ERROR_*

 private:
  int code_;
};

namespace detail {

template <typename Function, typename... Args>
auto call(Function function, Args... args) {
  sbx_error error{};
  const auto result = function(args..., &error);
  if (error.code != 0) throw Error(error.code, error.message);
  return result;
}

inline const char* text(const std::string& value) {
  if (value.find('\0') != std::string::npos) throw Error(SBX_ERROR_POLICY, "a string holds a NUL character");
  return value.c_str();
}

inline std::vector<const char*> texts(const std::vector<std::string>& values) {
  std::vector<const char*> pointers;
  pointers.reserve(values.size() + 1);
  for (const std::string& value : values) pointers.push_back(text(value));
  pointers.push_back(nullptr);
  return pointers;
}

inline std::string take(char* owned) { return std::unique_ptr<char, void (*)(char*)>(owned, sbx_free).get(); }

}  // namespace detail

enum class End { exit, signal, timeout, cpu, memory, output, violation };

inline const char* name_of(End end) noexcept { return sbx_end_name(static_cast<sbx_end>(end)); }

// The fields of `sbx-launch --report`, and what was captured.
struct Outcome {
  End end = End::exit;
  std::optional<int> status;
  std::optional<int> signal;
  std::optional<std::string> call;
  double wall_seconds = 0;
  double cpu_seconds = 0;
  std::uint64_t peak_memory = 0;
  bool exact = false;
  std::string out;
  std::string err;
};

// Dropping one neither ends nor reaps the process.
class Child {
 public:
  // It keeps the sandbox for the sake of its warnings.
  explicit Child(sbx_child child, std::shared_ptr<sbx_sandbox> sandbox = {}) noexcept
      : child_(child), sandbox_(std::move(sandbox)) {}
  Child(Child&& other) noexcept : child_{other.child_.pid, -1} { *this = std::move(other); }
  Child& operator=(Child&& other) noexcept {
    std::swap(child_, other.child_);
    std::swap(sandbox_, other.sandbox_);
    std::swap(ended_, other.ended_);
    return *this;
  }
  ~Child() {
    if (child_.pidfd >= 0) close(child_.pidfd);
  }

  pid_t pid() const noexcept { return child_.pid; }
  int pidfd() const noexcept { return child_.pidfd; }
  void signal(int number) const { detail::call(sbx_signal, &child_, number); }

  // The exit status, or 128 plus the signal that ended it.
  int wait() {
    reap(-1);
    const int status = ended_->wait_status;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }

  Outcome outcome() {
    reap(-1);
    const sbx_outcome& it = *ended_;
    Outcome outcome;
    outcome.end = static_cast<End>(it.end);
    if (it.status >= 0) outcome.status = it.status;
    if (it.signal != 0) outcome.signal = it.signal;
    if (it.call != nullptr) outcome.call = it.call;
    outcome.wall_seconds = it.wall_seconds;
    outcome.cpu_seconds = it.cpu_seconds;
    outcome.peak_memory = it.peak_memory;
    outcome.exact = it.exact != 0;
    if (it.out.data != nullptr) outcome.out.assign(it.out.data, it.out.size);
    if (it.err.data != nullptr) outcome.err.assign(it.err.data, it.err.size);
    return outcome;
  }

  // These give nothing if it still runs after that time.
  std::optional<int> wait_for(std::chrono::milliseconds timeout) {
    return ends_within(timeout) ? std::optional<int>(wait()) : std::nullopt;
  }
  std::optional<Outcome> outcome(std::chrono::milliseconds timeout) {
    return ends_within(timeout) ? std::optional<Outcome>(outcome()) : std::nullopt;
  }

 private:
  bool reap(int timeout_ms) {
    if (ended_) return true;
    sbx_error error{};
    sbx_outcome* const outcome = sbx_wait_outcome(&child_, timeout_ms, &error);
    if (error.code == SBX_ERROR_TIMEOUT) return false;
    if (outcome == nullptr) throw Error(error.code, error.message);
    ended_.reset(outcome, sbx_outcome_free);
    return true;
  }

  bool ends_within(std::chrono::milliseconds timeout) {
    auto left = std::max<std::int64_t>(timeout.count(), 0);
    for (; left > INT_MAX; left -= INT_MAX) {
      if (reap(INT_MAX)) return true;
    }
    return reap(static_cast<int>(left));
  }

  sbx_child child_;
  std::shared_ptr<sbx_sandbox> sandbox_;
  std::shared_ptr<sbx_outcome> ended_;
};

struct CaptureOptions {
  std::string input;
  std::size_t max_output = SBX_DEFAULT_MAX_OUTPUT;  // of both streams together
};

struct SpawnOptions {
  std::optional<std::vector<std::string>> environment;  // NAME=VALUE
  std::optional<std::string> directory;
  std::vector<sbx_descriptor> descriptors;
};

// For starting many programs. Copies share one sandbox, which any number of threads may use.
class Prepared {
 public:
  explicit Prepared(const sbx_policy* policy) : sandbox_(detail::call(sbx_prepare, policy), sbx_sandbox_free) {}

  Child spawn(const std::vector<std::string>& command, const SpawnOptions& options = {}) const {
    return start(command, options, sbx_spawn);
  }

  int run(const std::vector<std::string>& command, const SpawnOptions& options = {}) const {
    return spawn(command, options).wait();
  }

  // Under a supervisor, which finds out all of the outcome. See sbx_spawn_measured.
  Child spawn_measured(const std::vector<std::string>& command, const SpawnOptions& options = {},
                       const std::optional<CaptureOptions>& capture = std::nullopt) const {
    sbx_capture_options plain = SBX_CAPTURE_OPTIONS_INIT;
    if (capture) plain = {sizeof plain, capture->input.data(), capture->input.size(), capture->max_output};
    return start(command, options, [&](auto* sandbox, auto* argv, auto* how, auto* child, auto* error) {
      return sbx_spawn_measured(sandbox, argv, how, capture ? &plain : nullptr, child, error);
    });
  }

  Outcome capture(const std::vector<std::string>& command, const CaptureOptions& capture = {},
                  const SpawnOptions& options = {}) const {
    return spawn_measured(command, options, capture).outcome();
  }

 private:
  template <typename Spawn>
  Child start(const std::vector<std::string>& command, const SpawnOptions& options, Spawn function) const {
    const auto environment = options.environment ? detail::texts(*options.environment) : std::vector<const char*>();
    const sbx_spawn_options plain{sizeof plain, options.environment ? environment.data() : nullptr,
                                  options.directory ? detail::text(*options.directory) : nullptr,
                                  options.descriptors.data(), options.descriptors.size()};
    sbx_child child{};
    detail::call(function, sandbox_.get(), detail::texts(command).data(), &plain, &child);
    return Child(child, sandbox_);
  }

  std::shared_ptr<sbx_sandbox> sandbox_;
};

class Sandbox {
 public:
  Sandbox() : Sandbox(sbx_policy_new()) {}
  Sandbox(const Sandbox& other) : Sandbox(sbx_policy_copy(other.policy_.get())) {}
  Sandbox& operator=(const Sandbox& other) {
    policy_ = Sandbox(other).policy_;
    return *this;
  }
  ~Sandbox() = default;

  static Sandbox from_profile(const std::string& name) { return Sandbox().option("--profile", name); }
  static Sandbox from_file(const std::string& path) { return Sandbox().option("--policy", path); }
  static Sandbox from_json(const std::string& text) {
    Sandbox sandbox;
    detail::call(sbx_policy_load_json, sandbox.policy_.get(), detail::text(text));
    return sandbox;
  }

  Sandbox& allow(const std::string& promises) { return option("-p", promises); }
  Sandbox& deny(const std::string& promises) { return option("--deny", promises); }
  Sandbox& see(const std::string& path, const std::string& permissions = "r") {
    if (permissions.find_first_of("/:") != std::string::npos)
      throw Error(SBX_ERROR_POLICY, "see() takes the path first");
    return option("-v", permissions + ':' + path);
  }
  // A relative name is under the home directory, and may be missing.
  Sandbox& hide(const std::string& path) { return option(path.rfind('/', 0) == 0 ? "--hide" : "--mask", path); }
  Sandbox& grant_dir(const std::string& directory) { return option("-d", directory); }
  Sandbox& private_tmp() { return option("--private-tmp"); }
  Sandbox& overlay_home() { return option("--overlay-home"); }
  Sandbox& empty_home() { return option("--empty-home"); }
  Sandbox& readonly_root() { return option("--readonly-root"); }
  Sandbox& kill_on_violation() { return option("--penalty", "kill"); }
  Sandbox& best_effort() { return option("--best-effort"); }

  // Any flag of sbx-launch.
  Sandbox& option(const std::string& flag, const std::optional<std::string>& value = std::nullopt) {
    detail::call(sbx_policy_set, policy_.get(), detail::text(flag), value ? detail::text(*value) : nullptr);
    return *this;
  }

  Sandbox& on_warning(void (*report)(const char* message, void* data), void* data = nullptr) {
    sbx_policy_on_warning(policy_.get(), report, data);
    return *this;
  }

  std::string describe() const { return detail::take(detail::call(sbx_policy_describe, policy_.get())); }
  std::string json() const { return detail::take(detail::call(sbx_policy_json, policy_.get())); }

  Prepared prepare() const { return Prepared(policy_.get()); }
  Child spawn(const std::vector<std::string>& command, const SpawnOptions& options = {}) const {
    return prepare().spawn(command, options);
  }
  int run(const std::vector<std::string>& command, const SpawnOptions& options = {}) const {
    return prepare().run(command, options);
  }
  Outcome capture(const std::vector<std::string>& command, const CaptureOptions& capture = {},
                  const SpawnOptions& options = {}) const {
    return prepare().capture(command, capture, options);
  }
  void enter() const { detail::call(sbx_enter, policy_.get()); }

 private:
  explicit Sandbox(sbx_policy* policy) : policy_(policy, sbx_policy_free) {
    if (!policy_) throw std::bad_alloc();
  }

  std::unique_ptr<sbx_policy, void (*)(sbx_policy*)> policy_;
};

}  // namespace v2

// The classes have grown since, so code that was compiled with the older ones must not be linked with these.
namespace v1 = v2;

}  // namespace sbx
