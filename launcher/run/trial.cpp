#include "run/trial.hpp"

#include <algorithm>

#include "query/verdict.hpp"

namespace sbx::run {
namespace {

using Kind = Question::Kind;
using query::Syscall;

constexpr uint64_t kOnlyCheck = 0x10000;  // AT_EXECVE_CHECK, of Linux 6.14
constexpr uint64_t kHarmless = O_NONBLOCK | O_NOCTTY;
constexpr uint64_t kNameless = O_WRONLY | O_TMPFILE | O_EXCL;
constexpr int kUnclear = EINVAL;

std::vector<Syscall> calls_to_try(Kind kind) {
  if (kind == Kind::exec) return {Syscall::of("execveat")};
  if (kind == Kind::create) return {Syscall::of("openat", {0, 0, kNameless}), Syscall::of("linkat")};
  return {Syscall::of("openat", {0, 0, kHarmless | (kind == Kind::read ? O_RDONLY : O_WRONLY)})};
}

int error_of(long result) { return static_cast<int>(std::max(-result, 0L)); }

// A file that O_EXCL has left without a name can never get one, but the kernel finds that out last, after Landlock has
// judged the new name.
int try_creating(const char* directory, const char* path, int proc) {
  const long file = kernel::call(SYS_openat, AT_FDCWD, directory, kNameless, 0);
  if (file < 0) return error_of(file);
  char buffer[32];
  TextWriter link(buffer);
  link.put("self/fd/").put_number(static_cast<uint64_t>(file));
  const int error = error_of(kernel::call(SYS_linkat, proc, &buffer[0], AT_FDCWD, path, AT_SYMLINK_FOLLOW));
  return error == ENOENT ? 0 : error == EACCES ? error : kUnclear;
}

}  // namespace

std::optional<int> try_question(const Question& question, const Policy& policy, const Plan& plan, Services services) {
  const std::vector<Syscall> calls = calls_to_try(question.kind);
  const Fd proc = open_path("/proc", O_PATH);
  const bool passes_filter = std::ranges::all_of(calls, [&](const Syscall& call) {
    return query::outcome_of(plan.process().layers.selection, call, {}) == seccomp::kAllow;
  });
  if (!passes_filter || (question.kind == Kind::create && !open_at(proc.get(), "self/fd", O_PATH).valid()))
    return std::nullopt;

  const char* const path = question.subject.c_str();
  const std::string directory(parent_of(question.subject));
  const char* const words[] = {path, nullptr};
  const auto attempt = [&] {
    if (question.kind == Kind::create) return try_creating(directory.c_str(), path, proc.get());
    if (question.kind == Kind::exec)
      return error_of(kernel::call(SYS_execveat, AT_FDCWD, path, &words[0], &words[1], kOnlyCheck));
    return error_of(kernel::call(SYS_openat, AT_FDCWD, path, calls[0].arguments[2]));
  };
  Run trial(policy, {.way = Way::command,
                     .target = {.environment = Environment::of_this_process(), .purpose = Purpose::rehearsal},
                     .services = std::move(services),
                     .check = attempt});
  trial.start();
  const Outcome outcome = trial.wait();
  constexpr int kAnswers[] = {0, EACCES, EPERM, EROFS, ENOENT};
  const bool is_clear = outcome.end == Outcome::End::exit && std::ranges::count(kAnswers, outcome.status) > 0;
  return is_clear ? std::optional(outcome.status) : std::nullopt;
}

}  // namespace sbx::run
