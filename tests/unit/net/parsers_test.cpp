#include "host/proxy.hpp"
#include "net/connect_request.hpp"
#include "net/dns.hpp"
#include "net/lookups.hpp"
#include "support/unit.hpp"

namespace sbx::net {
namespace {

using namespace sbx::testing;
using namespace std::string_literals;

std::string query_for(const std::string& labels) { return "id\1\0\0\1\0\0\0\0\0\0"s + labels + "\0\0\1\0\1"s; }

Proxies proxy_from(const char* url, const char* exceptions = "NO_PROXY=") {
  const char* const entries[] = {url, exceptions, nullptr};
  return proxies_in(Environment(entries));
}

TEST(HostRules, AreBroughtToOneForm) {
  for (const auto& [written, canonical] : {std::pair{"Example.TEST.", "example.test"},
                                           {"*.A.test:22", "*.a.test:22"},
                                           {"2001:DB8:0::1", "[2001:db8::1]"},
                                           {"[::ffff:192.0.2.1]:1", "192.0.2.1:1"}}) {
    EXPECT_EQ(HostRule::parse(written).text(), canonical);
  }
  EXPECT_EQ(HostRule::parse("LOCALHOST:5").kind, HostRule::Kind::localhost);
}

TEST(HostRules, MalformedOnesAreRefusedWithTheRightForm) {
  for (const char* text :
       {"",         "**",       "*.",      "a*.test",      "*.*.test", ".a.test", "a..test",    "https://a.test",
        "a.test/x", "a.test:0", "a.test:", "a.test:65536", "u@a.test", "a b",     "10.0.0.0/8", "127.1",
        "*.0.0.1",  "0.0.0.0",  "[::1",    "[a]:1"}) {
    EXPECT_THAT(error_from([&] { HostRule::parse(text); }), HasSubstr("*.example.org")) << text;
  }
  EXPECT_THAT(error_from([] { policy_from(R"({"network": {"mode": "host", "allow": []}})"); }),
              HasSubstr("contradicts"));
}

TEST(Addresses, PrivateOnesAreKnownInAnyWrapping) {
  for (const char* text : {"127.0.0.2", "0.0.0.0", "10.1.1.1", "172.31.0.1", "192.168.0.1", "169.254.1.1",
                           "100.100.1.1", "224.0.0.1", "255.255.255.255", "::", "::1", "fd00::1", "fe80::1", "ff02::1",
                           "::ffff:10.0.0.1", "64:ff9b::7f00:1", "2002:a00:1::"}) {
    EXPECT_FALSE(IpAddress::parse(text)->is_public()) << text;
  }
  for (const char* text : {"203.0.113.1", "172.32.0.1", "2001:db8::1", "64:ff9b::cb00:7101"}) {
    EXPECT_TRUE(IpAddress::parse(text)->is_public()) << text;
  }
}

TEST(Dns, AnAnswerCanBeReadBack) {
  const std::string packet = query_for("\1A\4test");
  const DnsQuery query = parse_query(packet).value();
  EXPECT_EQ(query.name, "a.test");
  const auto address = IpAddress::parse("198.18.0.2");
  const std::string reply = reply_to(query, DnsCode::ok, address);
  EXPECT_THAT(addresses_in(reply), ElementsAre(*address));
  EXPECT_FALSE(parse_query(reply));
  for (size_t length = 0; length < reply.size(); ++length)
    EXPECT_THAT(addresses_in(reply.substr(0, length)), IsEmpty());
}

TEST(Dns, NoNameCanSmuggleALabelOrAHeader) {
  for (const std::string& labels : {"\6a.test"s, "\3a\r\n\4test"s, "\2a\0\4test"s})
    EXPECT_FALSE(parse_query(query_for(labels))->name);
  EXPECT_EQ(parse_query(query_for("\xc0\x0c"))->problem, DnsCode::malformed);
  const std::string whole = query_for("\1a\4test");
  for (size_t length = 12; length < whole.size(); ++length)
    EXPECT_EQ(parse_query(whole.substr(0, length))->problem, DnsCode::malformed);
}

TEST(HostsFile, ListsEveryAddressOfAName) {
  EXPECT_THAT(find_in_hosts_file("# 10.0.0.9 a\n10.0.0.1 b A # c\n::1\ta\n10.0.0.2 aa\nbad a", "a"),
              ElementsAre(*IpAddress::parse("10.0.0.1"), IpAddress::loopback_v6()));
}

TEST(Proxies, SettingsAreReadAsOtherClientsReadThem) {
  const Proxies proxies = proxy_from("https_proxy=http://u:p%40@[::1]:81/", "no_proxy=.a.test, b.test:22,10.0.0.0/8");
  const Proxy proxy = proxies.others.value();
  EXPECT_EQ(std::tie(proxy.host, proxy.port, proxy.credentials), std::tuple("::1", 81, "u:p@"));
  for (const char* host : {"a.test", "x.a.test", "10.2.3.4"}) EXPECT_FALSE(proxies.serving(host, 443)) << host;
  for (const char* host : {"xa.test", "b.test", "11.0.0.1"}) EXPECT_TRUE(proxies.serving(host, 443)) << host;
  EXPECT_FALSE(proxy_from("HTTPS_PROXY=p.test", "NO_PROXY=*").serving("a.test", 1));
  EXPECT_EQ(proxy_from("ALL_PROXY=p.test").serving("a.test", 443)->port, 1080);
  const Proxies both = proxy_from("http_proxy=plain.test:1", "HTTPS_PROXY=other.test:2");
  EXPECT_EQ(both.serving("a.test", 80)->host, "plain.test");
  EXPECT_EQ(both.serving("a.test", 443)->host, "other.test");
}

TEST(Proxies, TheRequestAndTheReply) {
  EXPECT_EQ(connect_request("::1", 1, "a:bc"),
            "CONNECT [::1]:1 HTTP/1.1\r\nHost: [::1]:1\r\nProxy-Authorization: Basic YTpiYw==\r\n\r\n");
  EXPECT_FALSE(parse_proxy_reply("HTTP/1.1 200 OK\r\nVia: a\r\n"));
  const ProxyReply reply = parse_proxy_reply("HTTP/1.0 200\r\n\r\nSSH-2.0\n\n").value();
  EXPECT_EQ(std::pair(reply.status, reply.length), std::pair(200, size_t{16}));
  EXPECT_EQ(parse_proxy_reply("SSH 200\n\n")->status, 0);
  for (const char* status_elsewhere :
       {"HTTP/1.1\n\n 200 ", "HTTP/1.1\r\nA: 200\r\n\r\n", "HTTP/1.1 \n200\n\n", "\nHTTP/1.1 200\n\n"})
    EXPECT_EQ(parse_proxy_reply(status_elsewhere)->status, 0) << status_elsewhere;
  EXPECT_EQ(parse_proxy_reply(std::string(kLongestProxyReply, 'a'))->status, 0);
}

}  // namespace
}  // namespace sbx::net
