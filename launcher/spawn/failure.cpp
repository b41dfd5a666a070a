#include "spawn/failure.hpp"

#include "child/mounts.hpp"

namespace sbx {

using Phase = child::Failure::Phase;

int exit_status_for(const child::Failure& failure) {
  if (failure.phase != Phase::exec) return kExitRefused;
  return failure.status.error == ENOENT ? kExitNotFound : kExitNotExecutable;
}

MissingFeature lack_of_namespaces(const child::Failure& failure) {
  const int error = failure.status.error;
  return lack_of_namespaces(failure.phase == Phase::create_namespaces ? error_text(error) : message_of(failure.status),
                            error);
}

std::optional<MissingFeature> lack_of_fresh_proc(const child::Failure& failure) {
  const Status& status = failure.status;
  if (status.ok() || status.action != std::string_view(child::kMountNew) || status.subject != std::string_view("proc"))
    return std::nullopt;
  return MissingFeature{"a fresh /proc cannot be mounted while parts of this one are covered",
                        "start the enclosing container with --security-opt systempaths=unconfined"};
}

child::Failure failure_to_clone(const Plan& plan, long result) {
  const bool blame_namespaces =
      plan.namespaces.flags != 0 && result != -EAGAIN && result != -ENOMEM && result != -EMFILE;
  return {blame_namespaces ? Phase::create_namespaces : Phase::build_sandbox, check(result, "start the sandbox")};
}

Error error_for(const child::Failure& failure) {
  const auto explain = [](const MissingFeature& lack) {
    return Error(text_of("{}; {}, or pass --best-effort to run without that", lack.cause, lack.remedy),
                 Error::Cause::unenforceable);
  };
  if (failure.phase <= Phase::set_up_namespaces) return explain(lack_of_namespaces(failure));
  if (const auto lack = failure.phase == Phase::install_filter ? probe_seccomp() : std::nullopt) return explain(*lack);
  if (failure.status.action == std::string_view(child::kOpenMountPoint)) {
    return Error(message_of(failure.status) +
                 "; if a kept overlay has removed or replaced it, undo that with `sbx-launch changes discard`");
  }
  if (failure.status.action == std::string_view(child::kMountOverlay)) {
    return Error(
        message_of(failure.status) +
            "; overlays need Linux 5.11, and XDG_STATE_HOME on a local file system that is not itself an overlay",
        Error::Cause::unenforceable);
  }
  return Error(message_of(failure.status), Error::Cause::system, exit_status_for(failure));
}

}  // namespace sbx
