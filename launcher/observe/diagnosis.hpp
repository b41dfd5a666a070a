// Works out whether the sandbox is why an access fails, and what would allow it.
#pragma once

#include "observe/coverage.hpp"
#include "observe/file_access.hpp"
#include "observe/remedy.hpp"
#include "observe/socket_access.hpp"

namespace sbx::observe {

class Diagnosis {
 public:
  Diagnosis(const Policy& policy, const Plan& plan);

  std::optional<Remedy> of_file(const FileAccess& access, bool loading) const;
  std::optional<Remedy> of_socket_file(const FileAccess& access) const;
  // `host` is the name that the address stands for, or else the address.
  std::optional<Remedy> of_endpoint(const Call& call, const SocketAccess& access, const std::string& host) const;

  // The rule that the access would need if the promises allowed it.
  Remedy rule_for(const FileAccess& access) const;
  Remedy promising(Promises missing) const;

 private:
  std::optional<Remedy> of_concealed(const FileAccess& access) const;
  std::optional<Remedy> of_read_only_mount(const FileAccess& access) const;
  Remedy granting(std::string_view path, Permissions wanted) const;
  bool is_relayed(const std::string& host, uint16_t port) const;

  const Policy& policy_;
  const Plan& plan_;
  Coverage coverage_;
  std::map<std::string_view, const HiddenPath*, PathOrder> hidden_;
};

}  // namespace sbx::observe
