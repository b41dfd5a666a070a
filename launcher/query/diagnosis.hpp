// Works out whether the sandbox is why an access fails, and what would allow it.
#pragma once

#include "plan/plan.hpp"
#include "query/coverage.hpp"
#include "query/questions.hpp"
#include "query/remedy.hpp"

namespace sbx::query {

class Diagnosis {
 public:
  Diagnosis(const Policy& policy, const Plan& plan, const Machine& machine, Coverage coverage);

  std::optional<Remedy> of_file(const FileQuestion& access, bool loading) const;
  std::optional<Remedy> of_socket_file(const FileQuestion& access) const;
  std::optional<Remedy> of_port(const PortQuestion& access) const;

  // The rule that the access would need if the promises allowed it.
  Remedy rule_for(const FileQuestion& access) const;
  Remedy promising(Promises missing) const;

 private:
  std::optional<Remedy> of_concealed(const FileQuestion& access) const;
  std::optional<Remedy> of_read_only_mount(const FileQuestion& access) const;
  Remedy granting(std::string_view path, Permissions wanted) const;
  bool is_relayed(const std::string& host, uint16_t port) const;

  const Policy& policy_;
  const Plan& plan_;
  const Machine& machine_;
  Coverage coverage_;
  std::map<std::string_view, const HiddenPath*, PathOrder> hidden_;
};

}  // namespace sbx::query
