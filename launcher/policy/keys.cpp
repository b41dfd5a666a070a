#include "policy/keys.hpp"

#include <algorithm>

#include "policy/expect_key.hpp"
#include "policy/home_keys.hpp"
#include "policy/key_kinds.hpp"
#include "policy/network_keys.hpp"
#include "policy/serving.hpp"
#include "policy/words.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

using namespace key_kinds;

Value write_nothing(const Policy& /*policy*/) { return {}; }

void read_version(Reader& reader, const Value& value, Policy& /*policy*/) {
  const auto version = parse_number(reader.number(value), UINT64_MAX);
  if (!version || *version == 0)
    fail("{} is not a format version; this sbx reads version {}", value.text, kPolicyVersion);
  if (*version > kPolicyVersion) {
    fail("version {} is newer than this sbx, which reads version {}; upgrade sbx", *version, kPolicyVersion);
  }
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
  for (const auto& [key, decide] : {std::pair{"allow", &Policy::allow_call}, {"deny", &Policy::deny_call}}) {
    const Value* list = value.find(key);
    if (list == nullptr) continue;
    for (const Value& item : Reader::items(*list)) {
      for (const std::string_view name : split_words(reader.string(item))) (policy.*decide)(parse_syscall(name));
    }
  }
}

Value write_syscalls(const Policy& policy) {
  Value lists = Value::object();
  if (!policy.allowed_calls.empty()) lists.add("allow", Value::strings(syscall_names(policy.allowed_calls)));
  if (!policy.denied_calls.empty()) lists.add("deny", Value::strings(syscall_names(policy.denied_calls)));
  return unless_empty(std::move(lists));
}

void read_paths(Reader& reader, const Value& value, Policy& policy) {
  if (!policy.paths) policy.paths.emplace();
  for (const Value& member : reader.members(value)) {
    const auto [permissions, optional] = parse_permissions(reader.string(member));
    if (auto path = reader.expander().from_file(member.key, optional)) {
      PathRule rule{{std::move(*path), optional, reader.origin()}, permissions};
      if (member.key.find('*') != std::string::npos && is_valid_pattern(member.key)) {
        const auto [start, pattern] = split_pattern(member.key);
        rule.as_pattern = {reader.expander().from_file(start, false).value(), pattern};
      }
      policy.add_rule(std::move(rule));
    }
    limit_rules(policy.paths->size());
  }
}

std::string spelling_in_paths(const PathRule& rule) {
  return rule.as_pattern ? pattern_text(rule.as_pattern->first, rule.as_pattern->second) : pattern_text(rule.path);
}

Value write_paths(const Policy& policy) {
  if (!policy.paths) return {};
  Value rules = Value::object();
  std::map<std::string, std::pair<const PathRule*, Permissions>> in_force;
  for (const PathRule& rule : *policy.paths) {
    auto& [last, letters] = in_force[spelling_in_paths(rule)];
    letters = only_lists(rule.permissions) ? letters | rule.permissions : rule.permissions;
    if (letters == rule.permissions) last = &rule;
  }
  for (size_t index = policy.paths->size(); index-- > 0;) {
    const PathRule* rule = &(*policy.paths)[index];
    const std::string text = spelling_in_paths(*rule);
    const auto [last, letters] = in_force.at(text);
    const std::string_view mark = rule->optional || rule->create_if_missing ? "?" : "";
    if (rule == last) rules.add(text, Value::string(permission_letters(letters).append(mark)));
  }
  std::reverse(rules.children.begin(), rules.children.end());
  return rules;
}

void read_hide(Reader& reader, const Value& value, Policy& policy) {
  for (const Value& item : Reader::items(value)) {
    HideRule rule = parse_hide_rule(reader.string(item));
    const auto path = reader.expander().expand(rule.path, rule.optional);
    if (!path) continue;
    rule.origin = reader.origin();
    if (const auto earlier = rule.spares ? std::nullopt : reader.expander().left_behind(rule.path))
      policy.add_hide({{{*earlier, true, rule.origin}, rule.pattern}});
    rule.path = reader.expander().make_absolute(*path);
    if (!path->starts_with('/')) rule.relative = *path;
    policy.add_hide(std::move(rule));
    limit_rules(policy.hide.size());
  }
}

Value write_hide(const Policy& policy) {
  Value list = Value::array();
  for (const auto& [key, rule] : policy.hide) {
    if (!std::holds_alternative<std::monostate>(rule.stand_in)) continue;
    const std::string text = pattern_text(rule.path, rule.pattern);
    list.children.push_back(Value::string((rule.spares ? "!" : "") + with_mark(text, rule.optional && !rule.spares)));
  }
  return unless_empty(std::move(list));
}

void read_overlays(Reader& reader, const Value& value, Policy& policy) {
  for (const Value& member : reader.members(value)) {
    const Retention retention = kRetentions.parse(reader.string(member));
    if (auto entry = reader.path_entry(member.key)) policy.overlays.push_back({std::move(*entry), retention});
    limit_rules(policy.overlays.size());
  }
}

Value write_overlays(const Policy& policy) {
  std::map<std::string, Retention> latest;
  for (const OverlayRule& rule : policy.overlays) latest[write_entry(rule).text] = rule.retention;
  Value rules = Value::object();
  for (const auto& [path, retention] : latest) rules.add(path, Value::string(kRetentions.name(retention)));
  return unless_empty(std::move(rules));
}

void read_env(Reader& reader, const Value& value, Policy& policy) {
  constexpr std::string_view kKeys[] = {"clear", "keep", "unset", "set"};
  reader.members(value, kKeys);
  const auto patterns = [&](std::string_view key) {
    return value.find(key) != nullptr ? reader.strings(*value.find(key)) : std::vector<std::string>();
  };
  if (const Value* clear = value.find("clear")) policy.env.clear = reader.boolean(*clear);
  const std::vector<std::string> kept = patterns("keep");
  std::vector<std::string> removed = patterns("unset");
  if (reader.origin().is_builtin()) {
    std::erase_if(removed, [&](const std::string& name) {
      return policy.env.kept_by_profiles.contains(name) && policy.env.keep.contains(name);
    });
    policy.env.kept_by_profiles.insert(kept.begin(), kept.end());
  }
  limit_rules(policy.env.keep.size() + policy.env.unset.size() + kept.size() + removed.size());
  policy.env.add_patterns(kept, removed);
  if (const Value* set = value.find("set")) {
    for (const Value& member : reader.members(*set)) policy.env.assign(member.key, reader.string(member));
  }
}

Value write_env(const Policy& policy) {
  Value set = Value::object();
  for (const auto& [name, text] : policy.env.set) set.add(name, Value::string(text));
  Value env = Value::object();
  if (policy.env.clear) env.add("clear", Value::boolean(true));
  env.add("keep", unless_empty(Value::strings(policy.env.keep)))
      .add("unset", unless_empty(Value::strings(policy.env.unset)));
  env.add("set", unless_empty(std::move(set)));
  return unless_empty(std::move(env));
}

void read_capabilities(Reader& reader, const Value& value, Policy& policy) {
  for (const Value& item : Reader::items(value)) {
    for (const std::string_view name : split_words(reader.string(item))) policy.capabilities |= parse_capability(name);
  }
}

void read_limits(Reader& reader, const Value& value, Policy& policy) {
  for (const Value& member : reader.members(value, kLimitNames))
    set_limit(policy.limits, member.key, reader.scalar(member));
}

Value write_limits(const Policy& policy) {
  Value limits = Value::object();
  for (const auto& [limit, amount] : policy.limits) {
    limits.add(name_of(limit), {Value::Type::number, 0, {}, limit_text(limit, amount), {}});
  }
  return unless_empty(std::move(limits));
}

void read_kept_descriptors(Reader& reader, const Value& value, Policy& policy) {
  for (const Value& item : Reader::items(value)) policy.keep_fds.insert(parse_descriptor(reader.number(item)));
}

Value write_kept_descriptors(const Policy& policy) { return unless_empty(Value::numbers(policy.keep_fds)); }

void read_container(Reader& reader, const Value& value, Policy& policy) {
  constexpr std::string_view kKeys[] = {"image", "engine"};
  for (const Value& member : reader.members(value, kKeys))
    (member.key == "image" ? policy.image : policy.engine) = reader.string(member);
}

Value write_container(const Policy& policy) {
  Value settings = Value::object();
  if (!policy.image.empty()) settings.add("image", Value::string(policy.image));
  if (!policy.engine.empty()) settings.add("engine", Value::string(policy.engine));
  return unless_empty(std::move(settings));
}

Needs needs_of_syscalls(const Policy& policy) {
  return policy.allowed_calls.empty() && policy.denied_calls.empty() ? Needs() : Need::injector;
}

Needs needs_of_home(const Policy& policy) {
  if (policy.home == HomeMode::overlay) return {Need::views, Need::overlays, Need::store};
  return policy.home == HomeMode::empty ? Need::views : Needs();
}

Needs needs_of_overlays(const Policy& policy) {
  Needs needs;
  for (const OverlayRule& rule : policy.overlays) {
    needs |= Need::overlays;
    if (rule.retention == Retention::keep) needs |= Need::store;
  }
  return needs;
}

Needs needs_of_limits(const Policy& policy) {
  Needs needs;
  for (const auto& [limit, amount] : policy.limits) {
    switch (limit) {
      case Limit::timeout:
      case Limit::kill_after: needs |= Need::supervisor; break;
      case Limit::memory:
      case Limit::cpus: needs |= Need::cgroup; break;
      case Limit::tmp_size: needs |= Need::sized_directories; break;
      case Limit::processes: needs |= Need::process_count; break;
      case Limit::cpu_seconds: needs |= amount % 1000 == 0 ? Need::process_setup : Need::supervisor; break;
      case Limit::stack:
      case Limit::address_space:
      case Limit::open_files:
      case Limit::file_size: needs |= Need::process_setup; break;
    }
  }
  return needs;
}

constexpr Key kKeys[] = {
    {"version", read_version, [](const Policy& /*policy*/) { return Value::number(kPolicyVersion); }, no_needs},
    {"$schema", [](Reader& reader, const Value& value, Policy& /*policy*/) { reader.string(value); }, write_nothing,
     no_needs},
    {"extends", nullptr, write_nothing, no_needs},  // the loader follows it
    {"description",
     [](Reader& reader, const Value& value, Policy& policy) { policy.description = reader.string(value); },
     [](const Policy& policy) { return policy.description.empty() ? Value() : Value::string(policy.description); },
     no_needs},
    {"promises",
     [](Reader& reader, const Value& value, Policy& policy) {
       policy.add_promises(read_promises(reader, value), reader.origin().is_builtin());
     },
     write_promises, if_set<&Policy::promises, Need::injector>},
    {"deny_promises",
     [](Reader& reader, const Value& value, Policy& policy) { policy.deny_promises(read_promises(reader, value)); },
     write_denied_promises, if_set<&Policy::promises, Need::injector>},
    {"syscalls", read_syscalls, write_syscalls, needs_of_syscalls},
    one_of<&Policy::penalty, kPenalties>("penalty", if_set<&Policy::penalty, Need::injector>),
    on_off<&Policy::system, Need::injector>("system"),
    on_off<&Policy::notify_socket, Need::notify_socket>("notify_socket"),
    {"paths", read_paths, write_paths, if_set<&Policy::paths, Need::injector>},
    path_list<&Policy::projects, Need::mounts, Need::supervisor>("project"),
    // It only says how a project is treated, and that key has the needs.
    {"find_repository",
     [](Reader& reader, const Value& value, Policy& policy) { policy.find_repository = reader.boolean(value); },
     [](const Policy& policy) { return policy.find_repository ? Value::boolean(true) : Value(); }, no_needs},
    {"git_config",
     [](Reader& reader, const Value& value, Policy& policy) {
       policy.git_config = kGitConfigs.parse(reader.string(value));
       policy.insists_on_git_config = policy.git_config == GitConfig::private_copy && !reader.origin().is_builtin();
     },
     one_of<&Policy::git_config, kGitConfigs>("", no_needs).write,
     if_set<&Policy::insists_on_git_config, Need::own_files>},
    {"hide", read_hide, write_hide, home_keys::needs_of_hide},
    {"filter", home_keys::read_filter, home_keys::write_filter, home_keys::needs_of_filter},
    {"share", home_keys::read_share, home_keys::write_share, home_keys::needs_of_share},
    {"follow", home_keys::read_follow, home_keys::write_follow, home_keys::needs_of_follow},
    on_off<&Policy::readonly_root, Need::views>("readonly_root"),
    path_list<&Policy::writable, Need::injector>("writable"),
    on_off<&Policy::private_tmp, Need::views>("private_tmp"),
    on_off<&Policy::private_root, Need::views>("private_root"),
    on_off<&Policy::private_dev, Need::views>("private_dev"),
    on_off<&Policy::pid_namespace, Need::pid_namespace>("pid_namespace"),
    one_of<&Policy::home, kHomeModes>("home", needs_of_home),
    {"overlays", read_overlays, write_overlays, needs_of_overlays},
    on_off<&Policy::snapshot, Need::snapshot, Need::mounts>("snapshot"),
    {"secrets", read_secrets, write_secrets, needs_of_secrets},
    {"network", read_network, write_network, needs_of_network},
    single_path<&Policy::cwd, Need::process_setup>("cwd"),
    {"env", read_env, write_env, if_set<&Policy::env, Need::new_program>},
    name_or_number<&Policy::uid, Need::process_setup>("uid"),
    name_or_number<&Policy::gid, Need::process_setup>("gid"),
    {"capabilities", read_capabilities,
     [](const Policy& policy) { return unless_empty(Value::strings(capability_names(policy.capabilities))); },
     if_set<&Policy::capabilities, Need::process_setup>},
    {"limits", read_limits, write_limits, needs_of_limits},
    {"keep_fds", read_kept_descriptors, write_kept_descriptors, if_set<&Policy::keep_fds, Need::descriptors>},
    {"best_effort",
     [](Reader& reader, const Value& value, Policy& policy) { policy.best_effort = reader.boolean(value); },
     [](const Policy& policy) { return policy.best_effort ? Value::boolean(true) : Value(); }, no_needs},
    {"backend",
     [](Reader& reader, const Value& value, Policy& policy) { policy.backend = kBackends.parse(reader.string(value)); },
     [](const Policy& policy) { return policy.backend ? Value::string(kBackends.name(*policy.backend)) : Value(); },
     [](const Policy& policy) { return policy.backend == Backend::container ? Need::container_engine : Needs(); }},
    {"container", read_container, write_container, no_needs},  // it only says what a container would be
    {"serving", read_serving, write_serving,
     [](const Policy& policy) { return policy.serving ? Need::interposer : Needs(); }},
    {"expect", read_expect, write_expect, no_needs},  // only `check` looks at it
};

}  // namespace

Promises read_promises(Reader& reader, const Value& value) {
  Promises promises;
  for (const Value& item : Reader::items(value)) promises |= parse_promises(reader.string(item));
  return promises;
}

std::span<const Key> policy_keys() { return kKeys; }

Value to_json(const Policy& policy) {
  Value document = Value::object();
  for (const Key& key : kKeys) document.add(key.name, key.write(policy));
  return document;
}

}  // namespace sbx
