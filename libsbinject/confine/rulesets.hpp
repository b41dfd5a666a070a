#pragma once

#include "base/status.hpp"
#include "confine/layers.hpp"
#include "landlock/ruleset.hpp"

namespace sbx {

// Turns grants into Landlock rules. For a two-stage launch it fills both stages' rulesets from one open of each path,
// so that the stages cannot disagree about which file was meant.
class Rulesets {
 public:
  // Creates the rulesets, with the rules that the confinement implies.
  Status begin(const Confinement& confinement, const Layers& layers, bool two_stages);

  Status add(const Grant& grant) const;
  Status add(const PortGrant& grant) const {
    return first_.allow_port(grant.port, grant.for_binding ? landlock::kBindTcp : landlock::kConnectTcp);
  }

  // Lets the file behind an inherited descriptor be opened again, in the mode that it has.
  Status add_descriptor(int fd) const;

  // Unless it is no socket file.
  Status add_notify_socket(const char* path) const;

  Status enforce_first(bool all_threads = false);

  // Invalid unless there are two stages.
  Fd take_second() { return second_.take_fd(); }

 private:
  long allow(int fd, uint64_t rights, Grantor grantor) const;

  landlock::Ruleset first_;
  landlock::Ruleset second_;
  uint64_t withheld_ = 0;
};

// Landlock and seccomp both require it of an unprivileged process.
Status forbid_new_privileges();

}  // namespace sbx
