#include "control/lender.hpp"

#include <sys/socket.h>

#include <array>

#include "child/mounts.hpp"
#include "plan/status_file.hpp"
#include "util/files.hpp"
#include "util/packet.hpp"

namespace sbx::control {

// The sandbox may have no /proc, so the host's goes along.
Fd Lender::ask_for(Loan loan) const {
  auto [ours, inits] = make_socket_pair(SOCK_SEQPACKET);
  outside_->deliver(*this, std::string(1, static_cast<char>(loan)),
                    std::array{inits.get(), open_path("/proc", O_PATH | O_DIRECTORY).get()});
  return std::move(ours);
}

std::vector<Fd> Lender::take(int socket, int milliseconds) {
  std::optional<Packet> packet = await_packet(socket, milliseconds);
  if (!packet || packet->words.empty()) fail("the sandbox's init does not answer");
  if (packet->descriptors.empty()) fail("cannot reach into the sandbox: {}", packet->word(0));
  return std::move(packet->descriptors);
}

void Lender::receive_inside(std::string_view payload, std::span<Fd> descriptors) {
  std::vector<Fd> lent;
  if (static_cast<Loan>(payload.at(0)) == Loan::namespaces) {
    for (const char* name : {"self/ns/user", "self/ns/mnt"})
      lent.push_back(open_at(descriptors[1].get(), name, O_RDONLY));
  } else {
    const Fd file = open_resolved(AT_FDCWD, kStatusFile, O_PATH);
    const Fd twin(child::make_writable_twin(file.get()));
    lent.push_back(open_at(descriptors[1].get(), text_of("self/fd/{}", twin.get()).c_str(), O_WRONLY | O_APPEND));
  }
  std::vector<int> numbers;
  for (const Fd& fd : lent) {
    if (!fd.valid()) return void(send_packet(descriptors[0].get(), {error_text(fd.error())}));
    numbers.push_back(fd.get());
  }
  send_packet(descriptors[0].get(), {""}, numbers);
}

}  // namespace sbx::control
