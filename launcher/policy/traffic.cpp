#include "policy/traffic.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "policy/url_path.hpp"
#include "util/error.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

HostRule host_to_open(std::string_view entry) {
  HostRule rule = HostRule::parse(entry);
  if (rule.kind == HostRule::Kind::any) fail("* is too wide here; name the hosts, or a domain as in *.example.org");
  return rule;
}

std::pair<HostRule, std::string> host_and_path(std::string_view text) {
  if (text.find("://") != std::string_view::npos) fail("{} has a scheme; begin with the host", in_quotes(text));
  const size_t slash = text.find('/');
  if (slash == std::string_view::npos)
    fail("{} has no path; {}/** means all of them", in_quotes(text), printable(text));
  const std::string_view path = text.substr(slash);
  if (path.find('?') != std::string_view::npos)
    fail("{} has a query, and rules look only at the path", in_quotes(text));
  if (const auto doubt = ambiguity_in_path(path)) fail("the path {} has {}", in_quotes(path), *doubt);
  return {host_to_open(text.substr(0, slash)), std::string(path)};
}

std::string repository_at(std::string_view path) {
  for (const std::string_view ending : {"/", ".git", "/"}) {
    if (path.ends_with(ending)) path.remove_suffix(ending.size());
  }
  return std::string(path);
}

template <typename Rules>
bool any_covers(const Rules& rules, const std::string& host, uint16_t port) {
  return std::ranges::any_of(rules, [&](const auto& rule) { return rule.host.covers(host, port); });
}

}  // namespace

bool is_http_token(std::string_view word) {
  constexpr std::string_view kMarks = "!#$%&'*+-.^_`|~";
  return !word.empty() && std::ranges::all_of(word, [&](unsigned char c) {
    return isalnum(c) != 0 || kMarks.find(static_cast<char>(c)) != std::string_view::npos;
  });
}

HttpRule HttpRule::parse(std::string_view text) {
  const auto words = split(text, " \t");
  if (words.size() != 2 ||
      (words[0] != "*" && words[0].find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ-_") != std::string::npos))
    fail(
        "{} is not an HTTP rule; write a method in capitals or *, and a host and a path, as in GET example.org/docs/**",
        in_quotes(text));
  auto [host, path] = host_and_path(words[1]);
  for (const std::string_view segment : split(path, "/")) {
    if (segment != "**" && segment.find("**") != std::string_view::npos)
      fail("in {}, ** has to be a whole segment", in_quotes(path));
  }
  return {std::string(words[0]), std::move(host), std::move(path)};
}

std::string HttpRule::text() const { return text_of("{} {}{}", method, host.text(), path); }

std::vector<PushRule> PushRule::parse(std::string_view text) {
  const auto words = split(text, " \t,");
  if (words.size() < 2)
    fail("{} is not a push rule; write a repository and branches, as in github.com/acme/app agent/*", in_quotes(text));
  const auto [host, path] = host_and_path(words[0]);
  std::vector<PushRule> rules;
  for (std::string_view branch : std::span(words).subspan(1)) {
    if (!take_prefix(branch, "refs/heads/") && branch.starts_with("refs/"))
      fail("{} is not a branch", in_quotes(branch));
    if (branch.empty()) fail("a branch is empty");
    rules.push_back({host, repository_at(path), std::string(branch)});
  }
  return rules;
}

std::string PushRule::text() const {
  const bool reads_otherwise = repository.empty() || repository_at(repository) != repository;
  return text_of("{}{}{} {}{}", host.text(), repository, reads_otherwise ? "/.git" : "",
                 branch.starts_with("refs/") ? "refs/heads/" : "", branch);
}

bool Secret::is_for(const std::string& host, uint16_t port) const {
  return std::ranges::any_of(hosts, [&](const HostRule& rule) { return rule.covers(host, port); });
}

void Secret::add_host(std::string_view entry) { hosts.insert(host_to_open(entry)); }

// It is not repeated, as it may be the value, typed in the name's place.
void require_secrets_name(std::string_view name) {
  if (name.empty() || isdigit(static_cast<unsigned char>(name[0])) != 0 ||
      !std::ranges::all_of(name, [](unsigned char c) { return isalnum(c) != 0 || c == '_'; }))
    fail("a secret is named by its variable, in letters, digits and _");
}

GitRequest GitRequest::of(std::string_view method, std::string_view target) {
  struct Shape {
    std::string_view method;
    std::string_view ending;
    Kind kind;
  };
  constexpr Shape kShapes[] = {{"GET", "/info/refs?service=git-upload-pack", Kind::fetch},
                               {"POST", "/git-upload-pack", Kind::fetch},
                               {"GET", "/info/refs?service=git-receive-pack", Kind::offer},
                               {"POST", "/git-receive-pack", Kind::push}};
  for (const Shape& shape : kShapes) {
    const std::string_view path = target.substr(0, target.size() - std::min(target.size(), shape.ending.size()));
    if (method == shape.method && target.ends_with(shape.ending) && path.find_first_of("?;") == std::string_view::npos)
      return {shape.kind, repository_at(path)};
  }
  const bool may_push = method != "GET" && lower_case(fully_decoded(target)).find("receive-pack") != std::string::npos;
  return {may_push ? Kind::doubtful : Kind::other};
}

std::set<HostRule> TrafficRules::hosts() const {
  std::set<HostRule> all;
  for (const auto& [name, secret] : secrets) all.insert(secret.hosts.begin(), secret.hosts.end());
  for (const HttpRule& rule : http) all.insert(rule.host);
  for (const PushRule& rule : push) all.insert(rule.host);
  return all;
}

const HostRule* TrafficRules::denial_of(const std::string& host, std::optional<uint16_t> port) const {
  const auto found = std::ranges::find_if(
      deny, [&](const HostRule& rule) { return (!rule.port || rule.port == port) && rule.has_host(host); });
  return found != deny.end() ? &*found : nullptr;
}

bool TrafficRules::governs(const std::string& host) const {
  const auto is_its = [&](const auto& rule) { return rule.host.has_host(host); };
  return std::ranges::any_of(http, is_its) || std::ranges::any_of(push, is_its);
}

bool TrafficRules::judges(const std::string& host, uint16_t port) const {
  return any_covers(http, host, port) || judges_pushes(host, port);
}

bool TrafficRules::judges_pushes(const std::string& host, uint16_t port) const { return any_covers(push, host, port); }

bool TrafficRules::opens(const std::string& host, uint16_t port) const {
  return judges(host, port) ||
         std::ranges::any_of(secrets, [&](const auto& entry) { return entry.second.is_for(host, port); });
}

const HostRule* TrafficRules::entry_for(std::span<const HostRule> allowed, const std::string& host,
                                        uint16_t port) const {
  if (denial_of(host, port) != nullptr) return nullptr;
  const bool is_closed = governs(host) && !judges(host, port);
  const HostRule* found = nullptr;
  for (const HostRule& rule : allowed) {
    if (!rule.covers(host, port) || (is_closed && (rule.is_wildcard() || !rule.port))) continue;
    if (found == nullptr || found->is_wildcard() || rule.kind == HostRule::Kind::localhost) found = &rule;
  }
  return found;
}

std::optional<std::string> TrafficRules::rule_for_request(std::string_view method, const std::string& host,
                                                          uint16_t port, std::string_view target) const {
  using enum GitRequest::Kind;
  const GitRequest git = judges_pushes(host, port) ? GitRequest::of(method, target) : GitRequest();
  for (const PushRule& rule : this->push) {
    if (!rule.host.covers(host, port)) continue;
    if (git.kind == fetch || ((git.kind == offer || git.kind == push) && path_matches(rule.repository, git.repository)))
      return rule.text();
  }
  if (git.kind != other) return std::nullopt;  // no HTTP rule gets a push past the push rules
  const std::string_view path = take_field(target, "?");
  for (const HttpRule& rule : http) {
    if ((rule.method == "*" || rule.method == method) && rule.host.covers(host, port) && path_matches(rule.path, path))
      return rule.text();
  }
  return std::nullopt;
}

const PushRule* TrafficRules::rule_for_push(const std::string& host, uint16_t port, std::string_view repository,
                                            std::string_view ref) const {
  if (!take_prefix(ref, "refs/heads/") || ref.find("..") != std::string_view::npos) return nullptr;
  const auto found = std::ranges::find_if(push, [&](const PushRule& rule) {
    return rule.host.covers(host, port) && path_matches(rule.repository, repository) && matches(rule.branch, ref);
  });
  return found != push.end() ? &*found : nullptr;
}

}  // namespace sbx
