#include "run/failure.hpp"

#include <sys/resource.h>

namespace sbx::run {

using Step = child::Failure::Step;

std::optional<StartFailure> StartFailure::of(const child::Failure& failure) {
  if (!failure) return std::nullopt;
  const auto& [action, subject, error] = failure.status;
  return StartFailure{failure.step, error, subject != nullptr ? text_of("{} {}", action, subject) : action};
}

int exit_status_for(Step step, int error) {
  if (step != Step::exec) return kExitRefused;
  return error == ENOENT ? kExitNotFound : kExitNotExecutable;
}

MissingFeature missing_namespaces(const StartFailure& failure) {
  return sbx::missing_namespaces(
      failure.step == Step::create_namespaces ? error_text(failure.error) : failure.message(), failure.error);
}

MissingFeature missing_fresh_proc() {
  return {"a fresh /proc cannot be mounted while parts of this one are covered",
          "start the enclosing container with --security-opt systempaths=unconfined"};
}

child::Failure failure_to_clone(const SandboxPlan& plan, long result) {
  const bool blame_namespaces =
      plan.namespaces.flags != 0 && result != -EAGAIN && result != -ENOMEM && result != -EMFILE;
  return {blame_namespaces ? Step::create_namespaces : Step::build_sandbox, check(result, "start the sandbox")};
}

Error error_for(const StartFailure& failure) {
  const auto explain = [](const MissingFeature& missing) {
    return Error(text_of("{}; {}, or pass --best-effort to run without that", missing.cause, missing.remedy),
                 Error::Cause::unenforceable);
  };
  if (rlimit files{}; failure.error == EMFILE && getrlimit(RLIMIT_NOFILE, &files) == 0) {
    return Error(
        text_of("{}; each hidden path and each mount takes a descriptor while the sandbox is built, and the hard limit "
                "on open files is {}. Raise it (ulimit -Hn), or hide a directory in place of its files",
                failure.message(), files.rlim_max),
        Error::Cause::system);
  }
  if (failure.step <= Step::set_up_namespaces) return explain(missing_namespaces(failure));
  if (const auto missing = failure.step == Step::install_filter ? probe_seccomp() : std::nullopt)
    return explain(*missing);
  if (failure.step == Step::open_mount_point) {
    return Error(failure.message() +
                 "; if a kept overlay has removed or replaced it, undo that with `sbx-launch changes discard`");
  }
  if (failure.step == Step::mount_overlay) {
    return Error(
        failure.message() +
            "; overlays need Linux 5.11, and XDG_STATE_HOME on a local file system that is not itself an overlay",
        Error::Cause::unenforceable);
  }
  return Error(failure.message(), Error::Cause::system, exit_status_for(failure.step, failure.error));
}

}  // namespace sbx::run
