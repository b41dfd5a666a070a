// A C++17 builder over <sbx/sbx.h>. Failures throw sbx::Error.
#pragma once

#include <sbx/sbx.h>
#include <sys/wait.h>
#include <unistd.h>

#include <memory>
#include <new>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace sbx {
inline namespace v1 {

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

// Dropping one neither ends nor reaps the process.
class Child {
 public:
  explicit Child(sbx_child child) noexcept : child_(child) {}
  Child(Child&& other) noexcept
      : child_{other.child_.pid, std::exchange(other.child_.pidfd, -1)}, status_(other.status_) {}
  Child& operator=(Child&& other) noexcept {
    std::swap(child_, other.child_);
    std::swap(status_, other.status_);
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
    if (!status_) {
      int status = 0;
      detail::call(sbx_wait, &child_, &status);
      status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
    return *status_;
  }

 private:
  sbx_child child_;
  std::optional<int> status_;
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
    const auto environment = options.environment ? detail::texts(*options.environment) : std::vector<const char*>();
    const sbx_spawn_options plain{sizeof plain, options.environment ? environment.data() : nullptr,
                                  options.directory ? detail::text(*options.directory) : nullptr,
                                  options.descriptors.data(), options.descriptors.size()};
    sbx_child child{};
    detail::call(sbx_spawn, sandbox_.get(), detail::texts(command).data(), &plain, &child);
    return Child(child);
  }

  int run(const std::vector<std::string>& command, const SpawnOptions& options = {}) const {
    return spawn(command, options).wait();
  }

 private:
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
  void enter() const { detail::call(sbx_enter, policy_.get()); }

 private:
  explicit Sandbox(sbx_policy* policy) : policy_(policy, sbx_policy_free) {
    if (!policy_) throw std::bad_alloc();
  }

  std::unique_ptr<sbx_policy, void (*)(sbx_policy*)> policy_;
};

}  // namespace v1
}  // namespace sbx
