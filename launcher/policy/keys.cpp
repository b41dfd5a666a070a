#include "policy/keys.hpp"

#include <algorithm>

#include "policy/words.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

using json::Value;

Value write_nothing(const Policy& /*policy*/) { return {}; }

void read_version(Reader& reader, const Value& value, Policy& /*policy*/) {
  const auto version = parse_number(reader.number(value), UINT64_MAX);
  if (!version || *version == 0)
    fail("{} is not a format version; this sbx reads version {}", value.text, kPolicyVersion);
  if (*version > kPolicyVersion) {
    fail("version {} is newer than this sbx, which reads version {}; upgrade sbx", *version, kPolicyVersion);
  }
}

Promises read_promises(Reader& reader, const Value& value) {
  Promises promises;
  for (const Value& item : Reader::items(value)) promises |= parse_promises(reader.string(item));
  return promises;
}

// Promises left over from the full set bring no files under path rules, so such a set is written by what it lacks.
bool is_remainder(const Policy& policy) { return policy.promises && policy.promises != policy.named_promises; }

Value write_promises(const Policy& policy) {
  if (!policy.promises || is_remainder(policy)) return {};
  return Value::string(join(promise_names(*policy.promises), " "));
}

Value write_denied_promises(const Policy& policy) {
  return is_remainder(policy) ? Value::string(join(promise_names(kAllPromises - *policy.promises), " ")) : Value();
}

void read_syscalls(Reader& reader, const Value& value, Policy& policy) {
  constexpr std::string_view kKeys[] = {"allow", "deny"};
  reader.members(value, kKeys);
  const auto move_into = [&](std::string_view key, kernel::SyscallSet& into, kernel::SyscallSet& from) {
    const Value* list = value.find(key);
    if (list == nullptr) return;
    for (const Value& item : Reader::items(*list)) {
      for (const std::string_view name : split_words(reader.string(item))) {
        const kernel::SyscallId call = parse_syscall(name);
        into.add(call);
        from.remove(call);
      }
    }
  };
  move_into("allow", policy.allowed_calls, policy.denied_calls);
  move_into("deny", policy.denied_calls, policy.allowed_calls);
}

Value write_syscalls(const Policy& policy) {
  Value lists = Value::object();
  if (!policy.allowed_calls.empty()) lists.add("allow", Value::strings(syscall_names(policy.allowed_calls)));
  if (!policy.denied_calls.empty()) lists.add("deny", Value::strings(syscall_names(policy.denied_calls)));
  return lists.children.empty() ? Value() : lists;
}

void read_paths(Reader& reader, const Value& value, Policy& policy) {
  if (!policy.paths) policy.paths.emplace();
  for (const Value& member : reader.members(value)) {
    const auto [permissions, optional] = parse_permissions(reader.string(member));
    if (auto path = reader.expander().from_file(member.key, optional)) {
      policy.add_rule({{std::move(*path), optional, reader.origin()}, permissions});
    }
    if (policy.paths->size() > kMaxRules) fail("more than the limit of {} rules", kMaxRules);
  }
}

Value write_paths(const Policy& policy) {
  if (!policy.paths) return {};
  Value rules = Value::object();
  std::set<std::string_view> written;
  for (size_t index = policy.paths->size(); index-- > 0;) {
    const PathRule* rule = &(*policy.paths)[index];
    if (!written.insert(rule->path).second) continue;
    const std::string_view mark = rule->optional || rule->create_if_missing ? "?" : "";
    rules.add(escape_path(rule->path), Value::string(permission_letters(rule->permissions).append(mark)));
  }
  std::reverse(rules.children.begin(), rules.children.end());
  return rules;
}

Value write_entry(const PathEntry& entry) {
  // A slash keeps a ? that is part of the name from being read as the mark.
  return Value::string(escape_path(entry.path) + (entry.optional ? "?" : entry.path.ends_with('?') ? "/" : ""));
}

template <std::vector<PathEntry> Policy::*kMember>
constexpr Key path_list(std::string_view name) {
  return {name,
          [](Reader& reader, const Value& value, Policy& policy) {
            for (const Value& item : Reader::items(value)) {
              if (auto entry = reader.path_entry(item)) (policy.*kMember).push_back(std::move(*entry));
              if ((policy.*kMember).size() > kMaxRules) fail("more than the limit of {} rules", kMaxRules);
            }
          },
          [](const Policy& policy) {
            Value list = Value::array();
            for (const PathEntry& entry : policy.*kMember) list.children.push_back(write_entry(entry));
            return list.children.empty() ? Value() : list;
          }};
}

template <std::optional<PathEntry> Policy::*kMember>
constexpr Key single_path(std::string_view name) {
  return {name, [](Reader& reader, const Value& value, Policy& policy) { policy.*kMember = reader.path_entry(value); },
          [](const Policy& policy) { return policy.*kMember ? write_entry(*(policy.*kMember)) : Value(); }};
}

template <bool Policy::*kMember>
constexpr Key on_off(std::string_view name) {
  return {name, [](Reader& reader, const Value& value, Policy& policy) { policy.*kMember = reader.boolean(value); },
          [](const Policy& policy) { return policy.*kMember ? Value::boolean(true) : Value(); }};
}

// The first of the choices is the default.
template <auto kMember, const auto& kChoice>
constexpr Key one_of(std::string_view name) {
  return {
      name,
      [](Reader& reader, const Value& value, Policy& policy) { policy.*kMember = kChoice.parse(reader.string(value)); },
      [](const Policy& policy) {
        const std::string_view word = kChoice.name(policy.*kMember);
        return word == kChoice.names[0] ? Value() : Value::string(word);
      }};
}

void read_network(Reader& reader, const Value& value, Policy& policy) {
  constexpr std::string_view kKeys[] = {"mode"};
  const bool object = value.type == Value::Type::object;
  for (const Value& mode : object ? reader.members(value, kKeys) : std::span(&value, 1)) {
    policy.network = kNetworkModes.parse(reader.string(mode));
  }
}

Value write_network(const Policy& policy) {
  return policy.network == NetworkMode::host ? Value() : Value::string(kNetworkModes.name(policy.network));
}

void read_kept_descriptors(Reader& reader, const Value& value, Policy& policy) {
  for (const Value& item : Reader::items(value)) policy.keep_fds.insert(parse_descriptor(reader.number(item)));
}

Value write_kept_descriptors(const Policy& policy) {
  Value list = Value::array();
  for (const int fd : policy.keep_fds) list.children.push_back(Value::number(static_cast<uint64_t>(fd)));
  return list.children.empty() ? Value() : list;
}

constexpr Key kKeys[] = {
    {"version", read_version, [](const Policy& /*policy*/) { return Value::number(kPolicyVersion); }},
    {"$schema", [](Reader& reader, const Value& value, Policy& /*policy*/) { reader.string(value); }, write_nothing},
    {"extends", nullptr, write_nothing},  // the loader follows it
    {"description",
     [](Reader& reader, const Value& value, Policy& policy) { policy.description = reader.string(value); },
     [](const Policy& policy) { return policy.description.empty() ? Value() : Value::string(policy.description); }},
    {"promises",
     [](Reader& reader, const Value& value, Policy& policy) { policy.add_promises(read_promises(reader, value)); },
     write_promises},
    {"deny_promises",
     [](Reader& reader, const Value& value, Policy& policy) { policy.deny_promises(read_promises(reader, value)); },
     write_denied_promises},
    {"syscalls", read_syscalls, write_syscalls},
    one_of<&Policy::penalty, kPenalties>("penalty"),
    on_off<&Policy::system>("system"),
    {"paths", read_paths, write_paths},
    on_off<&Policy::readonly_root>("readonly_root"),
    path_list<&Policy::writable>("writable"),
    on_off<&Policy::private_tmp>("private_tmp"),
    {"network", read_network, write_network},
    single_path<&Policy::cwd>("cwd"),
    {"keep_fds", read_kept_descriptors, write_kept_descriptors},
    on_off<&Policy::best_effort>("best_effort"),
};

}  // namespace

std::span<const Key> policy_keys() { return kKeys; }

Value to_json(const Policy& policy) {
  Value document = Value::object();
  for (const Key& key : kKeys) document.add(key.name, key.write(policy));
  return document;
}

}  // namespace sbx
