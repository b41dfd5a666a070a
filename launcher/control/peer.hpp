// Control is a way out, so no sandbox may have it, and the same uid is no proof. A command has to show two things:
//
// - It can open one of the supervisor's descriptors through /proc. Landlock and user namespaces both forbid that.
// - It has no more seccomp filters than the supervisor, for the hosts that have neither.
#pragma once

#include "util/packet.hpp"

namespace sbx::control {

// From the text of /proc/PID/status. As many as there can be, if it has some and the kernel does not count them.
uint64_t filters_in(std::string_view status);
uint64_t own_filters();

// The command's side.
Fd obtain_proof(pid_t supervisor, std::string_view descriptor);

// The supervisor's side. Each step throws to refuse.
class Peer {
 public:
  explicit Peer(int socket);
  void greet(int socket, int listener);
  void verify(const Packet& request, int listener) const;

 private:
  pid_t pid_ = 0;
  Fd process_;
  std::string nonce_;
};

}  // namespace sbx::control
