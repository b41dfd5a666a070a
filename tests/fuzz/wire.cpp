// SBX_POLICY.
#include "confine/wire.hpp"

#include <deque>
#include <vector>

#include "fuzz/target.hpp"

namespace sbx::fuzz {
namespace {

std::string encoded(const wire::Message& message) {
  std::deque<std::string> paths;
  std::vector<Grant> grants;
  for (wire::GrantReader reader(message.grants); !reader.done();) {
    Grant& grant = grants.emplace_back();
    expect(reader.next(grant).ok(), "decoding has checked every grant");
    grant.path = paths.emplace_back(grant.path).c_str();
  }
  std::vector<PortGrant> ports;
  for (std::string_view rest = message.ports; !rest.empty();)
    ports.push_back(wire::parse_port_grant(take_field(rest, ",")).value());
  std::vector<char> buffer((16 << 10) + 3 * message.grants.size() + message.ports.size() + message.serving.size());
  TextWriter text(buffer);
  wire::encode(message.confinement, grants, text, ports, message.serving);
  return std::string(text.text());
}

}  // namespace

void feed(std::string_view input) {
  wire::Message first;
  if (!wire::decode(input, first).ok()) return;
  const std::string text = encoded(first);
  wire::Message second;
  expect(wire::decode(text, second).ok() && second.confinement == first.confinement && encoded(second) == text,
         "a message reads back as it was written");
}

}  // namespace sbx::fuzz
