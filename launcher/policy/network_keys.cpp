#include "policy/network_keys.hpp"

#include "policy/key_kinds.hpp"
#include "policy/words.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

using json::Value;
using key_kinds::unless_empty;

void read_ports(Reader& reader, const Value& list, Ports& ports) {
  for (const Value& item : Reader::items(list)) ports.insert(parse_port(reader.scalar(item), list.key == "bind_ports"));
}

template <typename Rules>
Value texts_of(const Rules& rules) {
  Value list = Value::array();
  for (const auto& rule : rules) list.children.push_back(Value::string(rule.text()));
  return list;
}

void read_header(const std::string& name, Secret& secret) {
  secret.header = lower_case(name);
  if (!is_http_token(name) || secret.header == "host" || secret.header.starts_with("content-") ||
      secret.header == "transfer-encoding" || secret.header == "connection")
    fail("{} is not a header that can carry a secret", in_quotes(name));
}

}  // namespace

void add_http_rule(std::string_view text, NetworkRules& network) {
  network.traffic.http.insert(HttpRule::parse(text));
  network.begin_judging(true);
}

void add_push_rule(std::string_view text, NetworkRules& network) {
  for (PushRule& rule : PushRule::parse(text)) network.traffic.push.insert(std::move(rule));
  network.begin_judging(true);
}

void add_denied_host(std::string_view text, NetworkRules& network) {
  network.traffic.deny.insert(HostRule::parse(text));
  network.begin_judging(false);
}

Secret& add_secret(std::string_view name, NetworkRules& network) {
  require_secrets_name(name);
  network.begin_judging(true);
  return network.traffic.secrets[std::string(name)];
}

void read_network(Reader& reader, const Value& value, Policy& policy) {
  constexpr std::string_view kMembers[] = {"mode", "allow",         "deny",       "http",
                                           "push", "connect_ports", "bind_ports", "publish"};
  NetworkRules& network = policy.network;
  if (value.type == Value::Type::boolean) fail(R"(expected "none", "host" or an object, not {})", value.text);
  if (value.type != Value::Type::object) return network.set_mode(kNetworkModes.parse(reader.string(value)));
  reader.members(value, kMembers);
  const auto items = [&](std::string_view key) {
    return value.find(key) != nullptr ? Reader::items(*value.find(key)) : std::span<const Value>();
  };
  if (const Value* mode = value.find("mode")) {
    const NetworkMode named = kNetworkModes.parse(reader.string(*mode));
    if (value.find("allow") != nullptr && named != NetworkMode::allow)
      fail("an allow list contradicts this mode; remove one of them");
    if (named == NetworkMode::none && !(items("http").empty() && items("push").empty()))
      fail("rules for requests contradict this mode; remove one of them");
    network.set_mode(named);
  }
  if (value.find("allow") != nullptr) network.set_mode(NetworkMode::allow);
  for (const Value& item : items("allow")) network.allow_host(HostRule::parse(reader.string(item)));
  for (const Value& item : items("deny")) add_denied_host(reader.string(item), network);
  for (const Value& item : items("http")) add_http_rule(reader.string(item), network);
  for (const Value& item : items("push")) add_push_rule(reader.string(item), network);
  key_kinds::limit_rules(network.allow.size() + network.traffic.deny.size() + network.traffic.http.size() +
                         network.traffic.push.size());
  if (const Value* list = value.find("connect_ports")) read_ports(reader, *list, port_list(network.connect_ports));
  if (const Value* list = value.find("bind_ports")) read_ports(reader, *list, port_list(network.bind_ports));
  for (const Value& item : items("publish")) network.add_publication(reader.scalar(item));
}

Value write_network(const Policy& policy) {
  const NetworkRules& network = policy.network;
  Value rules = Value::object();
  if (network.mode == NetworkMode::none) rules.add("mode", Value::string("none"));
  if (network.mode == NetworkMode::allow && !network.allows_any_name) rules.add("allow", texts_of(network.allow));
  rules.add("deny", unless_empty(texts_of(network.traffic.deny)));
  if (network.mode == NetworkMode::allow)
    rules.add("http", unless_empty(texts_of(network.traffic.http)))
        .add("push", unless_empty(texts_of(network.traffic.push)));
  if (network.connect_ports) rules.add("connect_ports", Value::numbers(*network.connect_ports));
  if (network.bind_ports) rules.add("bind_ports", Value::numbers(*network.bind_ports));
  Value published = Value::array();
  for (const auto& ports : network.publish) {
    published.children.push_back(ports.first == ports.second ? Value::number(ports.first)
                                                             : Value::string(text_of_publication(ports)));
  }
  rules.add("publish", unless_empty(std::move(published)));
  return rules.children.size() == 1 && network.mode == NetworkMode::none ? Value::string("none")
                                                                         : unless_empty(std::move(rules));
}

Needs needs_of_network(const Policy& policy) {
  const NetworkRules& network = policy.network;
  Needs needs;
  if (network.mode != NetworkMode::host) needs |= Need::network_namespace;
  if (network.needs_relay()) needs |= Need::relay;
  if (network.mode == NetworkMode::allow && !(network.traffic.http.empty() && network.traffic.push.empty()))
    needs |= Need::http;
  if (network.connect_ports || network.bind_ports) needs |= Need::injector;
  return needs;
}

void read_secrets(Reader& reader, const Value& value, Policy& policy) {
  constexpr std::string_view kMembers[] = {"hosts", "file", "header", "aliases"};
  for (const Value& member : reader.members(value)) {
    Secret& secret = add_secret(member.key, policy.network);
    for (const Value& part : reader.members(member, kMembers)) {
      if (part.key == "header") read_header(reader.string(part), secret);
      if (part.key == "file") {
        const auto file = reader.path_entry(part);
        if (!file || file->optional) fail("the file of {} cannot be optional", member.key);
        secret.file = file->path;
      }
      for (const std::string& word :
           part.key == "hosts" || part.key == "aliases" ? reader.strings(part) : std::vector<std::string>())
        part.key == "hosts" ? secret.add_host(word) : require_secrets_name(*secret.aliases.insert(word).first);
    }
    if (secret.hosts.empty()) fail("{} needs hosts, to which it may be sent", member.key);
  }
  key_kinds::limit_rules(policy.network.traffic.secrets.size());
}

Value write_secrets(const Policy& policy) {
  Value all = Value::object();
  for (const auto& [name, secret] : policy.network.traffic.secrets) {
    all.add(name, Value::object()
                      .add("hosts", texts_of(secret.hosts))
                      .add("file", secret.file.empty() ? Value() : key_kinds::write_entry({secret.file}))
                      .add("header", secret.header.empty() ? Value() : Value::string(secret.header))
                      .add("aliases", unless_empty(Value::strings(secret.aliases))));
  }
  return unless_empty(std::move(all));
}

Needs needs_of_secrets(const Policy& policy) { return policy.network.traffic.secrets.empty() ? Needs() : Need::http; }

}  // namespace sbx
