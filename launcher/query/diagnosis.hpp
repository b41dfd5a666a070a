// Works out whether the sandbox is why something fails, and what would allow it.
#pragma once

#include "query/file_cures.hpp"

namespace sbx::query {

class Diagnosis {
 public:
  Diagnosis(const Policy& policy, const Host& host, const Plan& plan, Coverage coverage, Breadth breadth);

  // Nothing if the policy allows it, or it would fail anyway and the filter lets it.
  std::optional<Remedy> of(const Attempt& attempt);
  // For a call with whatever arguments suit it best.
  std::optional<Remedy> of_call(kernel::SyscallId call) const;

  // The flags for these promises, or what stands in their way.
  Remedy promising(Promises missing) const;

  // For a project inside a repository that the sandbox lacks. Git does not look past a mount, so nothing is denied.
  std::optional<Remedy> of_missing_repository() const;

  void tidy(Remedy& sum) const { cures_.tidy(sum); }
  const FileRules& files() const { return files_; }

 private:
  Layers layers_with(Promises added, bool loading) const;
  Promises promise_for_files(const Attempt& attempt) const;
  std::optional<Remedy> of_promises(const Attempt& attempt, Permissions on_files);
  Remedy beyond_promises(const Syscall& call, const std::function<bool(const seccomp::Selection&)>& passes) const;

  const Policy& policy_;
  const Host host_;
  const Plan& plan_;
  FileRules files_;
  FileCures cures_;
  std::map<std::string, std::optional<Remedy>> by_signature_;
};

}  // namespace sbx::query
