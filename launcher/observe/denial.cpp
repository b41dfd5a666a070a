#include "observe/denial.hpp"

#include "base/text.hpp"
#include "util/format.hpp"

namespace sbx::observe {

std::optional<Denial> denial_in(const net::Event& event, bool is_audited) {
  using enum net::Event::Kind;
  const auto denial = [](const char* verb, std::string_view target, query::Remedy remedy, bool is_enforced) {
    return Denial{verb, verb, std::string(target), std::move(remedy), Denial::Weight::real, is_enforced};
  };
  std::string_view text = event.text;
  switch (event.kind) {
    case refused_name: return denial("resolve", text, {.hosts = {event.text}}, !is_audited);
    case refused_connection: return denial("connect", text, {.hosts = {event.text}}, !is_audited);
    case denied_host:
      return denial("connect", text, {.advice = "network.deny beats every rule that allows"}, !is_audited);
    case private_address: {
      const std::string entry = text_of("{}:{}", text, event.endpoint.port);
      return denial(
          "connect", entry,
          {.hosts = {entry}, .warning = text_of("reaches the private address {}", event.endpoint.address.text())},
          !is_audited);
    }
    case refused_request: return denial("request", text, {.requests = {event.text}}, !is_audited);
    case refused_push: return denial("push", text, {.pushes = {event.text}}, !is_audited);
    case bad_request:
    case bad_connection: {
      const std::string_view host = take_field(text, " ");
      return denial(event.kind == bad_request ? "request" : "connect", host.substr(0, host.rfind(':')),
                    {.advice = std::string(text)}, event.kind == bad_connection || !is_audited);
    }
    default: return std::nullopt;
  }
}

}  // namespace sbx::observe
