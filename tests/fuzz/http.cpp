// What sbx-http reads from a sandbox or a server.
#include "fuzz/target.hpp"
#include "http/judge.hpp"
#include "http/opening.hpp"
#include "http/vault.hpp"
#include "policy/url_path.hpp"
#include "util/strings.hpp"

namespace sbx::fuzz {
namespace {

constexpr const char* kValue = "the-real-value-of-it";

struct Reading {
  http::Head head;
  std::string body;
  std::string written;
  bool is_whole = false;
};

Reading read_message(bool is_request, std::string_view input, size_t step) {
  http::Parser parser(is_request);
  Reading reading;
  for (std::string buffer; !input.empty() && !parser.is_done();) {
    buffer += input.substr(0, step);
    input.remove_prefix(std::min(step, input.size()));
    if (!parser.take_head(buffer)) continue;
    if (reading.written.empty()) (reading.head = parser.head()).write_to(reading.written);
    parser.take_body(buffer, [&](std::string_view piece) {
      reading.body += piece;
      parser.write_piece(piece, reading.written);
    });
  }
  if ((reading.is_whole = parser.is_done())) parser.write_end(reading.written);
  return reading;
}

void judge_request(Reading& request) {
  const HostRule host = HostRule::parse("a.test");
  const TrafficRules rules{
      {{"A", {{host}}}}, {HttpRule::parse("GET a.test/ok/**")}, {PushRule::parse("a.test/r b")[0]}};
  const net::Report report = [](const net::Event& /*event*/) {};
  const http::Judge judge(rules, false, report, "a.test", 443);
  http::Head& head = request.head;
  if (judge.on_request(head, !request.body.empty())) return;
  const std::string path = fully_decoded(head.target.substr(0, head.target.find('?')));
  expect(path.find("/../") == std::string::npos, "no path that climbs is let through");
  expect(path.starts_with("/ok") || head.target.find("-pack") != std::string::npos,
         "only what has a rule is let through");
  http::Push push;
  const std::string_view body = request.body;
  if (judge.is_push(head) && (push.read_from(body.substr(0, body.size() / 2)) || push.read_from(body)) &&
      !judge.on_push(head, push)) {
    for (const auto& [ref, deletes] : push.updates)
      expect(ref == "refs/heads/b" && !deletes, "a push keeps to its branch");
  }
  http::Vault(rules, {{"A", "placeholder", kValue}}, {}).fill_in(head, "b.test", 443);
  std::string sent;
  head.write_to(sent);
  expect(request.written.starts_with(sent), "a request to another host is left as it is");
  http::Vault(rules, {{"A", "placeholder", kValue}}, {}).fill_in(head, "a.test", 443);
}

}  // namespace

void feed(std::string_view input) {
  const bool is_request = !input.starts_with("HTTP/");
  const http::Opening opening = http::opening_of(input);
  Reading first = read_message(is_request, input, 7);
  if (!first.is_whole) return;
  expect(!is_request || opening == http::Opening::http, "a request is not taken for another protocol");
  const Reading second = without_error([&] { return read_message(is_request, first.written, SIZE_MAX); });
  expect(second.is_whole && second.head.target == first.head.target && second.body == first.body,
         "a message reads back as it was understood");
  if (is_request) judge_request(first);
}

}  // namespace sbx::fuzz
