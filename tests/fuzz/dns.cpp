// A query from the sandbox, and a response from a name server.
#include "net/dns.hpp"

#include "fuzz/target.hpp"

namespace sbx::fuzz {

void feed(std::string_view input) {
  constexpr size_t kShortestRecord = 15;
  expect(net::addresses_in(input).size() <= input.size() / kShortestRecord, "each address takes a record");
  const auto query = net::parse_query(input);
  if (!query) return;
  const auto answer = query->problem == net::DnsCode::ok ? std::optional(IpAddress::loopback_v4()) : std::nullopt;
  const std::string reply = net::reply_to(*query, query->problem, answer);
  expect(!net::parse_query(reply), "a reply draws no reply");
  expect(net::addresses_in(reply) == (answer ? std::vector{*answer} : std::vector<IpAddress>()),
         "a client finds the answer");
  expect(!query->name || canonical_host_name(*query->name) == query->name, "a name is canonical");
}

}  // namespace sbx::fuzz
