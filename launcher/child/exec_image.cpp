#include "child/exec_image.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "confine/environment.hpp"
#include "kernel/fd.hpp"
#include "plan/invocation.hpp"
#include "util/strings.hpp"

namespace sbx::child {
namespace {

// The loader remembers libraries by name. The doubled slash keeps this one from answering to a later
// dlopen("/proc/self/fd/N") of the program's own.
constexpr std::string_view kDescriptorPrefix = "/proc/self/fd//";
constexpr size_t kRoomForNumber = 32;

// Beside LISTEN_PID, it names the same process by the inode of its pidfd.
constexpr std::string_view kPidfdVariable = "LISTEN_PIDFDID";

bool names_this_process(std::string_view name, const Environment& environment) {
  if (name == kPidfdVariable) name = kPidVariables[0];
  return std::ranges::count(kPidVariables, name) != 0 &&
         parse_number(environment.get(name).value_or(""), INT_MAX) == kernel::call(SYS_getpid);
}

bool is_preload_entry(const char* entry) { return Environment::name_of(entry) == kPreloadVariable; }

// Stage 2 takes these for the user's, and leaves them.
std::optional<Environment> with_serving(const ProcessPlan& plan, const Environment& given) {
  if (!plan.serving) return std::nullopt;
  Environment environment = given;
  environment.set(serving::kVariable, plan.serving->text);
  const auto users = given.get(kPreloadVariable);
  if (const std::string& library = plan.serving->library; !library.empty())
    environment.set(kPreloadVariable, users ? std::string(*users) + ':' + library : library);
  return environment;
}

}  // namespace

ExecImage::ExecImage(const ProcessPlan& plan, const Invocation& invocation)
    : plan_(plan),
      arguments_(c_strings(invocation.arguments)),
      with_serving_(with_serving(plan, invocation.environment)) {
  const Environment& variables = with_serving_ ? *with_serving_ : invocation.environment;
  environment_ = c_strings(variables.entries());
  environment_.pop_back();
  for (char*& entry : environment_) {
    if (names_this_process(Environment::name_of(entry), variables))
      entry = pid_variables_.emplace_back(entry).append(kRoomForNumber, '\0').data();
  }
  if (const StageTwo& stage = plan.stage_two; stage.needed()) {
    const auto users = variables.get(kPreloadVariable);
    preloads_.append(kPreloadVariable).append(1, '=');
    if (!stage.first_preload.empty()) preloads_.append(stage.first_preload).append(1, ':');
    if (users) preloads_.append(*users).append(1, ':');
    own_preload_at_ = preloads_.size();
    preloads_.append(2 * (stage.library.size() + stage.installed.size() + kRoomForNumber), '\0');
    policy_.reset(new char[stage_two::kLongestText]);  // NOLINT(modernize-make-unique): that would zero it

    const auto position =
        std::find_if(environment_.begin(), environment_.end(), is_preload_entry) - environment_.begin();
    std::erase_if(environment_, is_preload_entry);
    environment_.insert(environment_.begin() + position, preloads_.data());
    environment_.push_back(policy_.get());
    // Stage 2 has to remove exactly two entries (see scrub_environment), and the user's LD_PRELOAD stays.
    if (users) environment_.push_back(const_cast<char*>("SBX_POLICY="));
  }
  environment_.push_back(nullptr);
}

Status ExecImage::hand_off(const char* path, const stage_two::Handoff& handoff, std::span<const sock_filter> filter) {
  TextWriter library(std::span<char>{preloads_}.subspan(own_preload_at_));
  char descriptor[kRoomForNumber] = {};
  if (handoff.library_fd >= 0)
    TextWriter{descriptor}.put(kDescriptorPrefix).put_number(static_cast<uint64_t>(handoff.library_fd));
  // The loader only warns if a preload fails. A further mention makes it try again, and is otherwise passed over.
  const char* const first = path != nullptr ? path : &descriptor[0];
  library.put(first).put(' ').put(first);
  if (path != nullptr && handoff.library_fd >= 0) library.put(' ').put(&descriptor[0]);
  TextWriter policy({policy_.get(), stage_two::kLongestText});
  stage_two::encode(handoff, filter, policy.put(wire::kVariable).put('='));
  return library.overflowed() || filter.size() > stage_two::kLongestFilter ? Status{"export the policy", nullptr, E2BIG}
                                                                           : Status{};
}

void ExecImage::fill_in_own_pid() {
  for (std::string& entry : pid_variables_) {
    auto number = static_cast<uint64_t>(kernel::call(SYS_getpid));
    if (Environment::name_of(entry) == kPidfdVariable) {
      struct stat pidfd {};
      if (kernel::call(SYS_fstat, Fd(kernel::call(SYS_pidfd_open, number, 0)).get(), &pidfd) != 0) continue;
      number = pidfd.st_ino;
    }
    TextWriter(std::span<char>{entry}.subspan(entry.find('=') + 1)).put_number(number);
  }
}

Status ExecImage::exec(uint64_t cookie) const {
  static_assert(seccomp::kCookieArgument == 5);
  const char* const path = plan_.program.exec_path.c_str();
  return check(kernel::call(SYS_execve, path, arguments_.data(), environment_.data(), 0, 0, cookie), "execute", path);
}

}  // namespace sbx::child
