#include "plan/serialise.hpp"

#include <cstring>
#include <ranges>
#include <tuple>

#include "util/error.hpp"

namespace sbx {
namespace {

// System calls travel as indices into the table, which differs between releases.
constexpr std::string_view kHeading = "sbx-order " SBX_VERSION;

template <typename T, typename Wanted>
concept Is = std::same_as<std::remove_const_t<T>, Wanted>;

// The members of each struct. A structured binding has to name them all, so one that is added and forgotten here does
// not compile, instead of being a rule that vanishes.
#define SBX_MEMBERS(Type, ...)    \
  template <Is<Type> T>           \
  auto members_of(T& whole) {     \
    auto& [__VA_ARGS__] = whole;  \
    return std::tie(__VA_ARGS__); \
  }

SBX_MEMBERS(Origin, label, source)
SBX_MEMBERS(Observation, watched, is_unconfined, audits, sees_errors)
SBX_MEMBERS(Redirection, from, to)
SBX_MEMBERS(KeptOverlay, upper, work, common_hide_rules, outside)
SBX_MEMBERS(Caller, has_threads, keeps_privileges, opens_without_rpath, readable_files)
SBX_MEMBERS(Target, command, environment, directory, descriptors, kept_overlays, observation, caller, is_measured,
            is_logged, log, purpose, has_own_session, name, is_named, asks, placeholders, trust)
SBX_MEMBERS(PathEntry, path, optional, origin, is_literal)
SBX_MEMBERS(Filter, format, drop, projects)
SBX_MEMBERS(Login, account, refuse)
SBX_MEMBERS(HostRule, kind, host, port)
SBX_MEMBERS(NetworkRules, mode, allow, connect_ports, bind_ports, publish, traffic, allows_any_name)
SBX_MEMBERS(HttpRule, method, host, path)
SBX_MEMBERS(PushRule, host, repository, branch)
SBX_MEMBERS(Secret, hosts, file, header, aliases)
SBX_MEMBERS(TrafficRules, secrets, http, push, deny)
SBX_MEMBERS(Trust, bundle_path, bundle, additions, other_stores, variables)
SBX_MEMBERS(VariableRules, clear, keep, unset, set, kept_by_profiles)
SBX_MEMBERS(Serving, origin, promises, denied, allowed_calls, denied_calls, system, paths)
SBX_MEMBERS(Question, kind, subject)
SBX_MEMBERS(Expectation, is_allowed, origin, lacks_variable)
SBX_MEMBERS(Policy, description, promises, named_promises, denied_by_flags, asks_for_route, allowed_calls, denied_calls,
            calls_denied_by_flags, penalty, paths, system, notify_socket, projects, find_repository, git_config,
            insists_on_git_config, hide, follow, transcripts, readonly_root, private_root, private_tmp, private_dev,
            pid_namespace, home, overlays, writable, snapshot, box, persistent_home, maps_projects, network, env, cwd,
            uid, gid, capabilities, keep_fds, limits, best_effort, backend, image, engine, serving, expected)
#undef SBX_MEMBERS

template <typename T>
requires std::is_empty_v<T>
auto members_of(T& /*nothing*/) { return std::tuple(); }

template <typename>
struct AnyValue {
  template <typename T>
  operator T() const;  // NOLINT(google-explicit-constructor)
};

// A binding cannot name the members of a base as well. So it must be impossible to give it one more than these.
template <typename Base, typename T, typename... Members>
auto base_and(T& whole, Members&... members) {
  static_assert(!requires { T{AnyValue<Base>(), AnyValue<Members>()..., AnyValue<void>()}; });
  return std::tie(static_cast<std::conditional_t<std::is_const_v<T>, const Base, Base>&>(whole), members...);
}

auto members_of(Is<PathPattern> auto& it) { return base_and<PathEntry>(it, it.pattern); }
auto members_of(Is<PathRule> auto& it) {
  return base_and<PathEntry>(it, it.permissions, it.create_if_missing, it.as_pattern);
}
auto members_of(Is<OverlayRule> auto& it) { return base_and<PathEntry>(it, it.retention); }
auto members_of(Is<HideRule> auto& it) { return base_and<PathPattern>(it, it.spares, it.relative, it.stand_in); }
auto members_of(Is<FollowRule> auto& it) { return base_and<PathPattern>(it, it.kind); }
auto members_of(Is<TranscriptRule> auto& it) { return base_and<PathPattern>(it, it.refuse); }

template <typename First, typename Second>
auto members_of(std::pair<First, Second>& pair) {
  return std::tie(pair.first, pair.second);
}

template <typename First, typename Second>
auto members_of(const std::pair<First, Second>& pair) {
  return std::tie(pair.first, pair.second);
}

template <typename T>
concept Scalar = std::is_integral_v<T> || std::is_enum_v<T>;

template <typename T>
concept Struct = requires(T& whole) {
  members_of(whole);
};

class PlanWriter {
 public:
  void put(Scalar auto value) {
    const auto word = static_cast<uint64_t>(value);
    bytes_.append(reinterpret_cast<const char*>(&word), sizeof word);
  }

  void put(const std::string& text) {
    put(text.size());
    bytes_ += text;
  }

  template <typename Enum>
  void put(EnumSet<Enum> set) {
    put(set.bits());
  }

  template <typename T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }

  void put(const std::ranges::sized_range auto& items) {
    put(items.size());
    for (const auto& item : items) put(item);
  }

  template <typename... Kinds>
  void put(const std::variant<Kinds...>& value) {
    put(value.index());
    std::visit([this](const auto& held) { this->put(held); }, value);
  }

  void put(const kernel::SyscallSet& calls) {
    std::vector<kernel::SyscallId> ids;
    calls.for_each([&](kernel::SyscallId id) { ids.push_back(id); });
    put(ids);
  }

  void put(const Environment& environment) { put(environment.entries()); }

  void put(const Struct auto& whole) {
    std::apply([this](const auto&... members) { (this->put(members), ...); }, members_of(whole));
  }

  std::string bytes() && { return std::move(bytes_); }

 private:
  std::string bytes_{kHeading};
};

class PlanReader {
 public:
  explicit PlanReader(std::string_view bytes) : rest_(bytes) { expect(take_prefix(rest_, kHeading)); }

  template <Scalar T>
  void get(T& value) {
    uint64_t word = 0;
    std::memcpy(&word, take(sizeof word).data(), sizeof word);
    value = static_cast<T>(word);
    expect(static_cast<uint64_t>(value) == word);
  }

  void get(std::string& text) { text = take(next<size_t>()); }

  template <typename Enum>
  void get(EnumSet<Enum>& set) {
    set = EnumSet<Enum>::from_bits(next<uint64_t>());
  }

  template <typename T>
  void get(std::optional<T>& value) {
    if (next<bool>()) get(value.emplace());
  }

  // Nothing is reserved, so a false count runs into the end instead of taking memory.
  template <typename T>
  void get(std::vector<T>& items) {
    for (auto left = next<size_t>(); left > 0; --left) get(items.emplace_back());
  }

  template <typename T>
  void get(std::set<T>& items) {
    for (auto left = next<size_t>(); left > 0; --left) items.insert(items.end(), next<T>());
  }

  template <typename Key, typename T>
  void get(std::map<Key, T>& items) {
    for (auto left = next<size_t>(); left > 0; --left) items.insert(items.end(), next<std::pair<Key, T>>());
  }

  template <typename... Kinds>
  void get(std::variant<Kinds...>& value) {
    auto index = next<size_t>();
    expect(((index-- == 0 && (value = next<Kinds>(), true)) || ...));
  }

  void get(kernel::SyscallSet& calls) {
    for (const kernel::SyscallId id : next<std::vector<kernel::SyscallId>>()) {
      expect(id < kernel::kSyscallCount);
      calls.add(id);
    }
  }

  void get(Environment& environment) { environment = Environment(next<std::vector<std::string>>()); }

  void get(Struct auto& whole) {
    std::apply([this](auto&... members) { (this->get(members), ...); }, members_of(whole));
  }

  void expect_end() const { expect(rest_.empty()); }

 private:
  static void expect(bool condition) {
    if (!condition) fail("the order for a supervisor is damaged, or comes from another version of sbx");
  }

  std::string_view take(size_t length) {
    expect(length <= rest_.size());
    const std::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return taken;
  }

  template <typename T>
  T next() {
    T value{};
    get(value);
    return value;
  }

  std::string_view rest_;
};

}  // namespace

std::string serialise(const Policy& policy, const Target& target) {
  PlanWriter writer;
  writer.put(policy);
  writer.put(target);
  return std::move(writer).bytes();
}

std::pair<Policy, Target> deserialise_order(std::string_view bytes) {
  PlanReader reader(bytes);
  std::pair<Policy, Target> order;
  reader.get(order);
  reader.expect_end();
  return order;
}

}  // namespace sbx
