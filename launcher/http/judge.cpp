#include "http/judge.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "http/stream.hpp"
#include "policy/url_path.hpp"
#include "util/quoting.hpp"
#include "util/strings.hpp"

namespace sbx::http {
namespace {

using Kind = net::Event::Kind;

// With these, some servers act on another method or path than the request's own.
constexpr std::string_view kOverrides[] = {"x-http-method-override", "x-http-method", "x-method-override",
                                           "x-original-url", "x-rewrite-url"};

std::string_view path_of(const Head& request) {
  return std::string_view(request.target).substr(0, request.target.find('?'));
}

bool overrides_itself(const Head& request) {
  const std::string query =
      '&' + fully_decoded(
                std::string_view(request.target).substr(std::min(path_of(request).size() + 1, request.target.size())));
  return query.find("&_method=") != std::string::npos || std::ranges::any_of(request.fields, [](const Field& field) {
           return std::ranges::count(kOverrides, lower_case(replace_all(field.name, "_", "-"))) != 0;
         });
}

// An event has only so much room.
std::string shortened(std::string_view path) {
  constexpr size_t kLongestPath = 200;
  return path.size() <= kLongestPath ? std::string(path)
                                     : std::string(path.substr(0, path.rfind('/', kLongestPath))) + "/**";
}

}  // namespace

void Refusal::write_to(std::string& out, bool keeps_alive, bool has_no_body) const {
  const char* const reason = status == 200   ? "OK"
                             : status == 400 ? "Bad Request"
                             : status == 403 ? "Forbidden"
                                             : "Bad Gateway";
  Head head{.status = status,
            .reason = reason,
            .fields = {{"Server", "sbx"}, {"Content-Type", type}, {"Content-Length", std::to_string(text.size())}}};
  if (!keeps_alive) head.fields.push_back({"Connection", "close"});
  head.write_to(out);
  if (!has_no_body) out += text;
}

std::string Judge::site() const {
  const std::string name = is_same_host(host_, "localhost") ? "localhost" : host_;
  return HostRule{{}, name, port_ == 80 || port_ == 443 ? std::nullopt : std::optional(port_)}.text();
}

void Judge::report(Kind kind, std::string_view why) const {
  report_(net::Event::about(kind, text_of("{}: {}", site(), why)));
}

Refusal Judge::refuse(int status, Kind kind, std::string_view why) const {
  report(kind, why);
  return {status, text_of("sbx: {}\n", printable(why))};
}

Refusal Judge::malformed(std::string_view why) const {
  return refuse(400, Kind::bad_request, text_of("the sandbox refused a request, as {}", why));
}

Refusal Judge::unsendable(std::string_view why) const { return refuse(502, Kind::bad_connection, why); }

void Judge::note_bad_connection(std::string_view why) const { report(Kind::bad_connection, why); }

void Judge::note_response(const Head& request, int status) const {
  if (is_opened_)
    report_(net::Event::about(Kind::request, text_of("{} {}{}", request.method, site(), shortened(path_of(request))),
                              {{}, static_cast<uint16_t>(status)}));
}

// An address stands for no name, so any may come with it but one that has rules of its own.
bool Judge::accepts_name(std::string_view presented) const {
  if (is_same_host(host_, presented) || (rules_.empty() || (audits_ && !is_opened_))) return true;
  if (is_opened_ || !IpAddress::parse(host_)) return false;
  const auto name = canonical_host_name(presented);
  return presented.empty() || IpAddress::parse(presented) ||
         (name && !rules_.governs(*name) && rules_.denial_of(*name, port_) == nullptr);
}

bool Judge::is_web_port() const {
  const auto has_it = [this](const HostRule& rule) { return rule.port == port_; };
  return port_ == 80 || port_ == 443 || std::ranges::any_of(rules_.hosts(), has_it) ||
         std::ranges::any_of(rules_.deny, has_it);
}

std::optional<Refusal> Judge::on_request(const Head& request, bool has_body) const {
  const auto hosts = request.values("host");
  const auto named = hosts.empty() ? std::optional(HostAndPort{}) : split_host_and_port(hosts[0]);
  if (!named || !accepts_name(named->host) || (is_opened_ && named->port.value_or(port_) != port_)) {
    return refuse(403, Kind::bad_request,
                  text_of("the sandbox refused a request for {} on a connection to {}",
                          hosts.empty() ? "no host" : in_quotes(hosts[0]), site()));
  }
  // A whole URL would name a host of its own.
  if (!request.target.starts_with('/') && (request.target != "*" || has_rules_))
    return malformed("its target is not a path");
  if (!is_opened_) return std::nullopt;
  const std::string method = lower_case(request.method);
  if (method == "trace" || method == "track" || method == "connect")
    return refuse(403, Kind::bad_request,
                  text_of("the sandbox refused {}, which it never sends to this host", request.method));
  const std::string_view path = path_of(request);
  if (const auto doubt = path == "*" ? std::nullopt : ambiguity_in_path(path, has_rules_)) {
    const Refusal refusal = malformed(text_of("its path has {}", *doubt));
    return audits_ ? std::nullopt : std::optional(refusal);
  }
  const std::optional<Refusal> refusal = has_rules_ ? by_rules(request, path, has_body) : std::nullopt;
  return audits_ ? std::nullopt : refusal;
}

std::optional<Refusal> Judge::by_rules(const Head& request, std::string_view path, bool has_body) const {
  if (overrides_itself(request)) return malformed("it asks to be taken for another method or path");
  // A server that expects none would take it for the next request.
  if (has_body && (request.method == "GET" || request.method == "HEAD"))
    return malformed("it is a GET or a HEAD with a body");
  const GitRequest git = GitRequest::of(request.method, request.target);
  // A forge's API may take such a path for a file's name.
  if (git.kind == GitRequest::Kind::fetch && request.method == "POST" && rules_.judges_pushes(host_, port_) &&
      request.values("content-type") != std::vector<std::string_view>{"application/x-git-upload-pack-request"})
    return malformed("it has the path of a fetch, and is not in git's form");
  if (rules_.rule_for_request(request.method, host_, port_, request.target)) {
    const bool is_packed = is_push(request) && !request.values("content-encoding").empty();
    return is_packed ? std::optional(malformed("it is a push that is compressed as a whole")) : std::nullopt;
  }
  if (git.kind == GitRequest::Kind::doubtful && rules_.judges_pushes(host_, port_))
    return malformed("it may be a push, and is not in git's form");
  const bool pushes = git.kind == GitRequest::Kind::offer || git.kind == GitRequest::Kind::push;
  const std::string rule = pushes ? text_of("{}{} BRANCH", site(), shortened(git.repository))
                                  : text_of("{} {}{}", request.method, site(), shortened(path));
  report_(net::Event::about(pushes ? Kind::refused_push : Kind::refused_request, rule));
  return Refusal{403, text_of("sbx: no rule of the sandbox allows this; its user can launch it with {} {}\n",
                              pushes ? "--allow-push" : "--allow-http", shell_word(rule))};
}

bool Judge::is_push(const Head& request) const {
  return rules_.judges_pushes(host_, port_) &&
         GitRequest::of(request.method, request.target).kind == GitRequest::Kind::push;
}

std::optional<Refusal> Judge::on_push(const Head& request, const Push& push) const {
  const std::string repository = GitRequest::of(request.method, request.target).repository;
  std::vector<std::string> reasons;
  std::string first;
  const bool has_options = push.may_have_options();
  for (const auto& [ref, deletes] : push.updates) {
    std::string_view branch = ref;
    std::string& reason = reasons.emplace_back();
    if (deletes) reason = "the sandbox deletes no ref";
    if (!take_prefix(branch, "refs/heads/")) reason = "the sandbox pushes only branches";
    if (has_options) reason = "the sandbox sends no push options, as they can make a forge merge";
    if (!reason.empty()) {
      report(Kind::bad_request, text_of("{} ({})", reason, ref));
    } else if (rules_.rule_for_push(host_, port_, repository, ref) == nullptr) {
      const std::string rule = text_of("{}{} {}", site(), shortened(repository), branch);
      report_(net::Event::about(Kind::refused_push, rule));
      reason = "no rule of the sandbox allows this; its user can launch it with --allow-push " + shell_word(rule);
    }
    if (first.empty()) first = reason;
    reason = "sbx: " + (reason.empty() ? "another ref of this push is refused" : reason);
  }
  if (first.empty() || audits_) return std::nullopt;
  // Git would show only the status of a 403.
  const auto agents = request.values("user-agent");
  if (agents.empty() || !agents[0].starts_with("git/") ||
      !(push.asks_for("report-status") || push.asks_for("report-status-v2")))
    return Refusal{403, text_of("sbx: {}\n", printable(first))};
  return Refusal{200, push.rejection(reasons), "application/x-git-receive-pack-result"};
}

}  // namespace sbx::http
