#include "confine/wire.hpp"

namespace sbx::wire {
namespace {

constexpr std::string_view kVersion = "1";
constexpr std::string_view kServingVersion = "2";
constexpr std::string_view kServing = "serving";
constexpr std::string_view kEnd = ":end";  // a policy cut short must not pass for a looser one
constexpr std::string_view kGrantKey = "grant=";
constexpr std::string_view kEscape = "+";
constexpr char kOptionalMark = 'o';
constexpr char kPromisedMark = 'p';

constexpr Status kMalformed{"read SBX_POLICY: it is malformed; make it again with `sbx-launch env`"};

struct Switch {
  char name[14];
  bool Confinement::*member;
};
constexpr Switch kSwitches[] = {
    {"paths", &Confinement::path_rules},
    {"script", &Confinement::opens_without_rpath},
    {"pids", &Confinement::own_pids},
    {"notify", &Confinement::notifies},
    {"connect-ports", &Confinement::connect_ports},
    {"bind-ports", &Confinement::bind_ports},
    {"no-listen", &Confinement::binds_nothing},
    {"best-effort", &Confinement::best_effort},
};

struct MannerSwitch {
  char name[12];
  bool serving::Manner::*member;
};
constexpr MannerSwitch kManners[] = {
    {"filter-only", &serving::Manner::filter_only},
    {"in-memory", &serving::Manner::in_memory},
    {"observed", &serving::Manner::observed},
    {"audited", &serving::Manner::audited},
};

void put_promises(std::string_view key, Promises promises, TextWriter& out) {
  out.put(key);
  std::string_view separator;
  for_each_promise(promises, [&](Promise promise) {
    out.put(separator).put(promise_name(promise));
    separator = ",";
  });
}

void put_calls(std::string_view key, const kernel::SyscallSet& calls, TextWriter& out) {
  calls.for_each([&](kernel::SyscallId call) {
    out.put(key).put(kernel::syscall_name(call));
    key = ",";
  });
}

// Only characters that mean nothing to a shell or a unit file stay as they are.
void put_path(std::string_view path, TextWriter& out) {
  for (const char c : path) {
    const bool alphanumeric = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
    if (alphanumeric || c == '/' || c == '.' || c == '_' || c == '-') {
      out.put(c);
    } else {
      out.put(kEscape).put_hex_byte(static_cast<unsigned char>(c));
    }
  }
}

void put_grant(const Grant& grant, TextWriter& out) {
  out.put(':').put(kGrantKey);
  for (size_t i = 0; i < kPermissionLetters.size(); ++i) {
    if (grant.permissions.has(static_cast<Permission>(i))) out.put(kPermissionLetters[i]);
  }
  if (grant.optional) out.put(kOptionalMark);
  if (grant.grantor == Grantor::promise) out.put(kPromisedMark);
  put_path(grant.path, out.put(','));
}

template <typename Find, typename Add>
bool read_list(std::string_view list, Find find, Add add) {
  while (!list.empty()) {
    const auto member = find(take_field(list, ","));
    if (!member) return false;
    add(*member);
  }
  return true;
}

bool read_promises(std::string_view list, Promises& promises) {
  return read_list(list, find_promise, [&](Promise promise) { promises |= promise; });
}

bool read_calls(std::string_view list, kernel::SyscallSet& calls) {
  return read_list(list, kernel::find_syscall, [&](kernel::SyscallId call) { calls.add(call); });
}

template <typename T>
bool set(T& member, T value) {
  member = value;
  return true;
}

bool read_field(std::string_view field, Message& message) {
  Confinement& confinement = message.confinement;
  if (take_prefix(field, "promises=")) {
    return !confinement.promises && read_promises(field, confinement.promises.emplace());
  }
  if (take_prefix(field, "files=")) return read_promises(field, confinement.file_promises);
  if (take_prefix(field, "allow=")) return read_calls(field, confinement.allowed_calls);
  if (take_prefix(field, "deny=")) return read_calls(field, confinement.denied_calls);
  if (take_prefix(field, "ports="))
    return message.ports.empty() && read_list(message.ports = field, parse_port_grant, [](PortGrant /*grant*/) {});
  if (field == "kill") return set(confinement.penalty, Penalty::kill);
  if (field == "net=own") return set(confinement.network, NetworkIsolation::own_namespace);
  if (field == "net=none") return set(confinement.network, NetworkIsolation::filter);

  for (const Switch& known : kSwitches) {
    if (field == known.name) return set(confinement.*known.member, true);
  }
  for (const MannerSwitch& known : kManners) {
    if (confinement.phase == Phase::serving && field == known.name) return set(message.manner.*known.member, true);
  }
  return false;
}

bool read_path(std::string_view text, TextWriter& path) {
  if (text.empty() || text[0] != '/') return false;
  while (text.find(kEscape[0]) != std::string_view::npos) {
    path.put(take_field(text, kEscape));
    const unsigned char byte = take_hex_byte(text).value_or(0);
    if (byte == 0) return false;
    path.put(static_cast<char>(byte));
  }
  path.put(text);
  return !path.overflowed();
}

void put_part(const Confinement& confinement, std::span<const Grant> grants, std::span<const PortGrant> ports,
              TextWriter& out) {
  if (confinement.promises) put_promises(":promises=", *confinement.promises, out);
  if (!confinement.file_promises.empty()) put_promises(":files=", confinement.file_promises, out);
  put_calls(":allow=", confinement.allowed_calls, out);
  put_calls(":deny=", confinement.denied_calls, out);
  if (confinement.penalty == Penalty::kill) out.put(":kill");
  if (confinement.network == NetworkIsolation::own_namespace) out.put(":net=own");
  if (confinement.network == NetworkIsolation::filter) out.put(":net=none");
  for (const Switch& known : kSwitches) {
    if (confinement.*known.member) out.put(':').put(known.name);
  }
  for (const PortGrant& grant : ports)
    out.put(&grant == ports.data() ? ":ports=" : ",").put(grant.for_binding ? 'b' : 'c').put_number(grant.port);

  for (const Grant& grant : grants) put_grant(grant, out);
}

Status read_part(std::string_view text, Message& message) {
  for (std::string_view ahead = text; !ahead.empty() && !take_prefix(ahead, kGrantKey); ahead = text) {
    if (!read_field(take_field(text, ":"), message)) return kMalformed;
  }
  message.grants = text;
  return {};
}

Status check_grants(std::string_view grants) {
  Grant grant;
  for (GrantReader reader(grants); !reader.done();) SBX_TRY(reader.next(grant));
  return {};
}

// Takes it off the fields, with the end that follows them.
std::string_view take_serving_part(std::string_view& fields) {
  for (std::string_view rest = fields; !rest.empty();) {
    const std::string_view part(rest.data(), rest.size() + kEnd.size());
    const size_t length = rest.size();
    if (take_field(rest, ":") != kServing) continue;
    fields.remove_suffix(length < fields.size() ? length + 1 : length);
    return part;
  }
  return {};
}

}  // namespace

void encode(const Confinement& confinement, std::span<const Grant> grants, TextWriter& out,
            std::span<const PortGrant> ports, std::string_view serving) {
  put_part(confinement, grants, ports, out.put(serving.empty() ? kVersion : kServingVersion));
  serving.empty() ? out.put(kEnd) : out.put(':').put(serving);
}

void encode_serving(const Confinement& confinement, serving::Manner manner, std::span<const Grant> grants,
                    TextWriter& out) {
  out.put(kServing);
  for (const MannerSwitch& known : kManners) {
    if (manner.*known.member) out.put(':').put(known.name);
  }
  put_part(confinement, grants, {}, out);
  out.put(kEnd);
}

Status decode(std::string_view text, Message& message) {
  if (!text.ends_with(kEnd)) return kMalformed;
  text.remove_suffix(kEnd.size());
  if (const std::string_view version = take_field(text, ":"); version == kServingVersion) {
    Message second;
    SBX_TRY(decode_serving(message.serving = take_serving_part(text), second));
    SBX_TRY(check_grants(second.grants));
    // The other manners are the launcher's, and would leave something undone.
    if (second.manner.in_memory || second.manner.observed || second.manner.audited) return kMalformed;
    message.confinement.phase = Phase::starting;
  } else if (version != kVersion) {
    return parse_number(version, INT_MAX) ? Status{"read SBX_POLICY: it comes from a newer sbx"} : kMalformed;
  }
  SBX_TRY(read_part(text, message));
  return check_grants(message.grants);
}

Status decode_serving(std::string_view text, Message& message) {
  if (!text.ends_with(kEnd)) return kMalformed;
  text.remove_suffix(kEnd.size());
  message.confinement.phase = Phase::serving;
  return take_field(text, ":") == kServing ? read_part(text, message) : kMalformed;
}

std::optional<PortGrant> parse_port_grant(std::string_view text) {
  const bool for_binding = take_prefix(text, "b");
  const auto port = for_binding || take_prefix(text, "c") ? parse_number(text, UINT16_MAX) : std::nullopt;
  return port ? std::optional(PortGrant{static_cast<uint16_t>(*port), for_binding}) : std::nullopt;
}

Status GrantReader::next(Grant& grant) {
  std::string_view field = take_field(rest_, ":");
  if (!take_prefix(field, kGrantKey)) return kMalformed;
  grant = {path_, {}, Grantor::rule};
  for (const char letter : take_field(field, ",")) {
    if (const size_t index = kPermissionLetters.find(letter); index != std::string_view::npos) {
      grant.permissions |= static_cast<Permission>(index);
    } else if (letter == kOptionalMark) {
      grant.optional = true;
    } else if (letter == kPromisedMark) {
      grant.grantor = Grantor::promise;
    } else {
      return kMalformed;
    }
  }
  TextWriter path(path_);
  return read_path(field, path) ? Status{} : kMalformed;
}

}  // namespace sbx::wire
