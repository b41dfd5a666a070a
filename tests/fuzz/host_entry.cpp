// An entry of the allowlist.
#include "fuzz/target.hpp"
#include "policy/network.hpp"

namespace sbx::fuzz {

void feed(std::string_view input) {
  const HostRule rule = HostRule::parse(input);
  expect(without_error([&] { return HostRule::parse(rule.text()); }) == rule, "an entry reads back as it was written");
  expect(rule.kind == HostRule::Kind::any ||
             rule.host.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.:") == std::string::npos,
         "a host cannot break out of a CONNECT line");
  expect(rule.kind != HostRule::Kind::suffix || !rule.matches_name(rule.host.substr(1)),
         "a wildcard does not match its bare suffix");
}

}  // namespace sbx::fuzz
