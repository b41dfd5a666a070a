// The control messages, as the supervisor, a new process and the command get them.
#include <sys/socket.h>

#include "control/protocol.hpp"
#include "fuzz/target.hpp"
#include "util/files.hpp"

namespace sbx::fuzz {
namespace {

template <typename Message>
void read_back(const Words& words) {
  try {
    const Words written = Message::parse(words).words();
    expect(without_error([&] { return Message::parse(written).words(); }) == written,
           "a message reads back as it was written");
  } catch (const Error&) {  // it is of another kind
  }
}

}  // namespace

void feed(std::string_view input) {
  static const auto ends = make_socket_pair(SOCK_SEQPACKET);
  send(ends.first.get(), input.data(), input.size(), 0);
  const Words words = receive_packet(ends.second.get()).value().words;
  expect(words.empty() || bytes_of_words(words) == input, "a packet arrives whole or not at all");
  read_back<control::Request>(words);
  read_back<control::Description>(words);
  const std::string order = control::ExecOrder::parse(input).bytes();
  expect(without_error([&] { return control::ExecOrder::parse(order).bytes(); }) == order,
         "an order reads back as it was written");
}

}  // namespace sbx::fuzz
