#include "plan/confinement.hpp"

#include "util/error.hpp"

namespace sbx {

Confinement confinement_of(const Policy& policy) {
  Confinement confinement;
  confinement.promises = policy.promises;
  if (policy.promises && policy.promises->has(Promise::exec) && !policy.promises->has(Promise::rpath)) {
    fail("the promise exec needs rpath: the kernel and the loader have to read what is executed");
  }
  confinement.allowed_calls = policy.allowed_calls;
  confinement.denied_calls = policy.denied_calls;
  confinement.penalty = policy.penalty;
  confinement.path_rules = policy.has_path_rules();
  confinement.notifies = policy.notify_socket;
  confinement.best_effort = policy.best_effort;

  // Denying one promise leaves all the others, which must not open files that the rest of the policy closes.
  confinement.file_promises = policy.named_promises;
  if (!confinement.path_rules) {
    confinement.file_promises |= policy.promises.value_or(Promises()) - Promises{Promise::tmppath, Promise::ipc};
  }
  if (confinement.path_rules && confinement.permits(Promise::exec)) confinement.file_promises |= Promise::exec;
  return confinement;
}

}  // namespace sbx
