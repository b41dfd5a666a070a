#include "control/peer.hpp"

#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <climits>

#include "base/text.hpp"
#include "control/address.hpp"
#include "control/protocol.hpp"
#include "host/local.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/strings.hpp"

namespace sbx::control {
namespace {

[[noreturn]] void refuse_confined() {
  fail("a confined process cannot control a sandbox; run this from a shell outside");
}

}  // namespace

uint64_t filters_in(std::string_view status) {
  return labelled_number("Seccomp_filters", status).value_or(labelled_number("Seccomp", status) == 0U ? 0 : UINT64_MAX);
}

uint64_t own_filters() {
  if (prctl(PR_GET_SECCOMP) == SECCOMP_MODE_DISABLED) return 0;
  return labelled_number("Seccomp_filters", read_small_file("/proc/self/status").value_or("")).value_or(0);
}

Fd obtain_proof(pid_t supervisor, std::string_view descriptor) {
  const auto number = parse_number(descriptor, INT_MAX);
  return number ? open_path(text_of("/proc/{}/fd/{}", supervisor, *number).c_str(), O_PATH) : Fd(-EPROTO);
}

Peer::Peer(int socket) {
  const auto peer = peer_of(socket);
  if (!peer || peer->uid != geteuid()) fail("that sandbox is another user's");
  pid_ = peer->pid;
  process_ = open_path(text_of("/proc/{}", pid_).c_str(), O_PATH | O_DIRECTORY);
  const Fd status = open_at(process_.get(), "status", O_RDONLY);
  require(check(process_.valid() ? status.get() : process_.get(), "examine the process that has connected"));
  if (filters_in(read_up_to(status.get(), 1 << 20, "its status")) > own_filters()) refuse_confined();
}

void Peer::greet(int socket, int listener) {
  constexpr int kOn = 1;
  require(setsockopt(socket, SOL_SOCKET, SO_PASSCRED, &kOn, sizeof kOn), "ask who sends a request");
  nonce_ = text_of("{:x}", this_machine().random_number());
  require(check(
      send_packet(socket, {kGreeting, std::to_string(kProtocolVersion), SBX_VERSION, std::to_string(listener), nonce_}),
      "answer"));
}

// The one that connected may have ended, and another got its pid. But whoever has that pid while the examined process
// lives is that process, and only what was sent after the greeting can have the nonce.
void Peer::verify(const Packet& request, int listener) const {
  struct stat shown {};
  struct stat own {};
  const bool has_proof = !request.descriptors.empty() && fstat(request.descriptors[0].get(), &shown) == 0 &&
                         fstat(listener, &own) == 0 && shown.st_dev == own.st_dev && shown.st_ino == own.st_ino;
  if (!has_proof || request.word(0) != nonce_ || request.sender != pid_ ||
      fstatat(process_.get(), "status", &shown, 0) != 0)
    refuse_confined();
}

}  // namespace sbx::control
