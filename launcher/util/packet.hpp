// Messages on a SOCK_SEQPACKET socket: words that each end with a NUL, and descriptors. Nothing here waits.
#pragma once

#include <sys/types.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernel/fd.hpp"

namespace sbx {

inline constexpr size_t kLongestPacket = 64 << 10;

using Words = std::vector<std::string>;

std::string bytes_of_words(const Words& words);
// Empty unless the bytes end with a NUL.
Words words_in(std::string_view bytes);

struct Packet {
  Words words;  // empty if the other end is gone, or has sent what is no packet
  std::vector<Fd> descriptors;
  pid_t sender = 0;  // under SO_PASSCRED

  std::string word(size_t index) const { return index < words.size() ? words[index] : std::string(); }
};

// Returns a negated errno on failure.
long send_packet(int socket, const Words& words, std::span<const int> descriptors = {});

// Nothing if none has come yet.
std::optional<Packet> receive_packet(int socket);

// Nothing if none has come in that time; -1 is for ever.
std::optional<Packet> await_packet(int socket, int milliseconds);

}  // namespace sbx
