#include "query/remedy.hpp"

#include "policy/json.hpp"
#include "policy/network_keys.hpp"
#include "policy/path_text.hpp"
#include "policy/words.hpp"
#include "util/format.hpp"
#include "util/quoting.hpp"
#include "util/strings.hpp"

namespace sbx::query {

std::string ServingAdditions::as_keys() const {
  using json::Value;
  Value keys = Value::object();
  if (!promises.empty()) keys.add("promises", Value::string(join(promise_names(promises), " ")));
  if (!calls.empty()) keys.add("syscalls", Value::object().add("allow", Value::strings(syscall_names(calls))));
  if (system) keys.add("system", Value::boolean(true));
  Value rules = Value::object();
  for (const auto& [path, permissions] : paths)
    rules.add(Value::lossy_string(pattern_text(path)).text, Value::string(permission_letters(permissions)));
  if (!paths.empty()) keys.add("paths", std::move(rules));
  return keys.children.empty() ? "" : std::string(trim(json::write_line(keys)));
}

Remedy& Remedy::operator|=(const Remedy& other) {
  serving.promises |= other.serving.promises;
  other.serving.calls.for_each([this](kernel::SyscallId call) { serving.calls.add(call); });
  serving.system = serving.system || other.serving.system;
  for (const auto& [path, permissions] : other.serving.paths) serving.paths[path] |= permissions;
  promises |= other.promises;
  other.calls.for_each([this](kernel::SyscallId call) { calls.add(call); });
  system = system || other.system;
  for (const auto& [path, permissions] : other.paths) paths[path] |= permissions;
  for (const auto member : {&Remedy::writable, &Remedy::hosts, &Remedy::requests, &Remedy::pushes})
    (this->*member).insert((other.*member).begin(), (other.*member).end());
  for (const auto member : {&Remedy::connect_ports, &Remedy::bind_ports})
    (this->*member).insert((other.*member).begin(), (other.*member).end());
  for (const auto member : {&Remedy::cause, &Remedy::advice, &Remedy::warning}) {
    if ((this->*member).empty()) this->*member = other.*member;
  }
  is_by_view = is_by_view || other.is_by_view;
  return *this;
}

std::string Remedy::as_flags() const {
  std::vector<std::string> words;
  if (!promises.empty()) words.push_back("-p " + shell_word(join(promise_names(promises), " ")));
  for (const std::string_view name : syscall_names(calls)) words.push_back(text_of("--allow-syscall {}", name));
  for (const std::string& host : hosts) words.push_back("--allow-host " + shell_word(host));
  for (const std::string& rule : requests) words.push_back("--allow-http " + shell_word(rule));
  for (const std::string& rule : pushes) words.push_back("--allow-push " + shell_word(rule));
  for (const uint16_t port : connect_ports) words.push_back(text_of("--connect-port {}", port));
  for (const uint16_t port : bind_ports) words.push_back(text_of("--bind-port {}", port));
  if (system) words.emplace_back("--system-ro");
  for (const std::string& path : writable) words.push_back("-d " + shell_word(path));
  for (const auto& [path, permissions] : paths)
    words.push_back("-v " + shell_word(permission_letters(permissions) + ':' + path));
  return join(words, " ");
}

std::string Remedy::as_text() const {
  const std::string flags = as_flags();
  if (const std::string keys = serving.as_keys(); !keys.empty())
    return text_of("{}{}{} in serving", flags, flags.empty() ? "" : " and ", keys);
  return flags.empty() ? advice : flags;
}

std::string Remedy::as_sentence() const {
  const std::string text = as_text();
  return text == advice ? advice : text_of("allow with {}{}{}", text, advice.empty() ? "" : ", and ", advice);
}

Policy Remedy::applied_to(Policy policy) const {
  if (!promises.empty()) policy.add_promises(promises);
  calls.for_each([&](kernel::SyscallId call) { policy.allow_call(call); });
  policy.system = policy.system || system;
  for (const std::string& path : writable) policy.writable.push_back({path, false, {"-d", Origin::Source::flag}});
  for (const auto& [path, permissions] : paths)
    policy.add_rule({{path, false, {"-v", Origin::Source::flag}}, permissions});
  for (const std::string& host : hosts) policy.network.allow_host(HostRule::parse(host));
  for (const std::string& rule : requests) add_http_rule(rule, policy.network);
  for (const std::string& rule : pushes) add_push_rule(rule, policy.network);
  for (const uint16_t port : connect_ports) port_list(policy.network.connect_ports).insert(port);
  for (const uint16_t port : bind_ports) port_list(policy.network.bind_ports).insert(port);
  if (serving.as_keys().empty()) return policy;
  Serving& part = policy.serving ? *policy.serving : policy.serving.emplace(Serving{.origin = {"serving"}});
  if (!serving.promises.empty()) part.promises = part.promises.value_or(Promises()) | serving.promises;
  serving.calls.for_each([&](kernel::SyscallId call) {
    (part.allowed_calls ? *part.allowed_calls : part.allowed_calls.emplace()).add(call);
  });
  if (serving.system) part.system = true;
  for (const auto& [path, permissions] : serving.paths)
    (part.paths ? *part.paths : part.paths.emplace()).push_back({{path, false, {"serving"}}, permissions});
  return policy;
}

}  // namespace sbx::query
