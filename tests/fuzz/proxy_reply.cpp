// The upstream proxy's answer to CONNECT.
#include "fuzz/target.hpp"
#include "net/connect_request.hpp"

namespace sbx::fuzz {

void feed(std::string_view input) {
  const auto reply = net::parse_proxy_reply(input);
  if (!reply || reply->status == 0) return;
  expect(reply->length <= input.size(), "the head lies within what was received");
  expect(!net::parse_proxy_reply(input.substr(0, reply->length - 1)), "the head ends at the first empty line");
  expect(net::parse_proxy_reply(input.substr(0, reply->length)).value().status == reply->status,
         "the server's bytes do not change the verdict");
}

}  // namespace sbx::fuzz
