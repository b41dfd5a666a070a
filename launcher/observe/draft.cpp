#include "observe/draft.hpp"

#include <unistd.h>

#include <algorithm>

#include "host/local.hpp"
#include "observe/vetting.hpp"
#include "plan/path_rules.hpp"
#include "policy/keys.hpp"
#include "policy/loader.hpp"
#include "policy/serving.hpp"
#include "policy/words.hpp"
#include "util/files.hpp"
#include "util/modes.hpp"
#include "util/strings.hpp"

namespace sbx::observe {
namespace {

using json::Value;

// Makes it if it is missing, and turns a lone value into a list of one.
Value& member_of(Value& object, std::string_view key, Value empty) {
  if (object.find(key) == nullptr) object.add(key, empty);
  Value& member = *std::find_if(object.children.begin(), object.children.end(),
                                [&](const Value& child) { return child.key == key; });
  if (member.type == empty.type) return member;
  empty.key = key;
  if (key == "network") {
    empty.add("mode", member);
  } else {
    empty.children.push_back(member);
  }
  return member = std::move(empty);
}

void append(Value& list, const Value& items) {
  for (const Value& item : items.children) {
    const auto is_same = [&](const Value& old) { return old.text == item.text; };
    if (std::none_of(list.children.begin(), list.children.end(), is_same)) list.children.push_back(item);
  }
}

// As one policy file is merged into another.
void merge_into(Value& object, const Value& more) {
  for (const Value& member : more.children) {
    if (member.key == "promises" || member.key == "deny_promises") {
      append(member_of(object, member.key, Value::array()), Value::strings(split_words(member.text)));
    } else if (member.type == Value::Type::array) {
      append(member_of(object, member.key, Value::array()), member);
    } else if (member.type == Value::Type::object) {
      merge_into(member_of(object, member.key, Value::object()), member);
    } else if (object.key != "paths" || !member.text.starts_with('l') ||
               member.text.find_first_of("rwxc") != std::string::npos || object.find(member.key) == nullptr) {
      std::erase_if(object.children, [&](const Value& old) { return old.key == member.key; });
      object.children.push_back(member);
    }
  }
}

Promises denied_in(const Value& document) {
  Promises denied;
  if (const Value* const list = document.find("deny_promises")) {
    for (const Value& item : Reader::items(*list)) denied |= parse_promises(item.text);
  }
  return denied;
}

std::string spelling_of(const std::string& path, const Surroundings& around) {
  const auto beneath = [&](std::string_view mark, std::string_view directory) {
    return path == directory ? std::string(mark) : text_of("{}/{}", mark, pattern_text(relative_to(path, directory)));
  };
  const bool is_project = around.working_directory != "/" && !is_within(around.home, around.working_directory);
  if (is_project && is_within(path, around.working_directory)) return beneath(".", around.working_directory);
  return around.home != "/" && is_within(path, around.home) ? beneath("~", around.home) : pattern_text(path);
}

std::string reference_to(const std::string& base, const std::string& file) {
  if (!PolicyLoader::names_a_file(base)) return base;
  const std::string path = resolve_path(absolute(base)).path;
  return is_beneath(path, parent_of(file)) ? "./" + escape_path(relative_to(path, parent_of(file))) : escape_path(path);
}

// Neither a path that is missing now nor this kernel stands in its way.
Plan lenient_plan(Policy policy) {
  for (auto* rules : {&policy.paths, policy.serving ? &policy.serving->paths : &policy.paths}) {
    for (PathRule& rule : *rules ? std::span(**rules) : std::span<PathRule>()) rule.optional = true;
  }
  return make_plan(policy, {.machine = &this_machine(), .landlock_abi = landlock::kNewestAbi});
}

// Keys and settings are among them.
std::set<std::string> read_by_the_start_alone(const Usage& usage) {
  std::set<std::string> paths;
  for (const auto& [path, letters] : usage.paths) {
    if (letters == kRead && !usage.serving->paths.contains(path)) paths.insert(path);
  }
  return paths;
}

Value in_order_of_keys(const Value& document) {
  Value tidy = Value::object();
  for (const Key& key : policy_keys()) {
    const Value* const value = document.find(key.name);
    if (value != nullptr)
      tidy.add(key.name, key.name == "extends" && value->children.size() == 1 ? value->children[0] : *value);
  }
  return tidy;
}

}  // namespace

Draft::Draft(std::string file, std::vector<std::string> bases, const Policy& flags, Surroundings surroundings)
    : file_(resolve_path(absolute(file)).path), surroundings_(std::move(surroundings)) {
  require(access(std::string(parent_of(file_)).c_str(), W_OK | X_OK), "write", file.c_str());
  PolicyLoader loader(known_);
  const auto status = status_of(file_);
  if (status && !S_ISREG(status->st_mode)) fail("{} is not a regular file", file);
  std::erase_if(bases, [&](const std::string& base) {
    return PolicyLoader::names_a_file(base) && resolve_path(absolute(base)).path == file_;
  });
  for (const std::string& base : bases) {
    PolicyLoader::names_a_file(base) ? loader.merge_file(base) : loader.merge_profile(base);
    starts_from_nothing_ = false;
  }
  if (status && status->st_size > 0) {
    loader.merge_file(file_);
    document_ = json::parse(old_text_ = read_small_file(file_).value_or(""), file);
    starts_from_nothing_ = starts_from_nothing_ && document_.children.empty();
  }
  if (document_.find("version") == nullptr) document_.add("version", Value::number(kPolicyVersion));
  for (const std::string& base : bases) {
    append(member_of(document_, "extends", Value::array()), Value::strings(std::array{reference_to(base, file_)}));
  }
  add_flags(flags);
}

Draft::Draft(const Draft& whole, const Usage& usage)
    : file_(whole.file_),
      surroundings_(whole.surroundings_),
      starts_from_nothing_(!whole.known_.serving),
      is_part_(true) {
  if (const Value* const own = whole.document_.find("serving")) document_ = *own;
  if (starts_from_nothing_) {
    known_.system = whole.known_.system;
    known_.penalty = whole.known_.penalty;
    // It would keep all that the start may call.
    if (!whole.known_.allowed_calls.empty() || !usage.calls.empty())
      document_.add("syscalls", Value::object().add("allow", Value::array()));
    return;
  }
  // To name something that it leaves out would narrow all the rest of that.
  const Serving& asked = *whole.known_.serving;
  known_ = while_serving(whole.known_);
  if (!asked.promises) {
    known_.promises = kAllPromises - asked.denied;
    known_.named_promises = {};
  }
  if (!asked.allowed_calls) usage.serving->calls.for_each([this](kernel::SyscallId call) { known_.allow_call(call); });
  if (asked.paths) return;
  known_.paths.reset();
  known_.system = false;
}

// All that it gains, the rest of the policy has to have too.
void Draft::add_serving(Usage& usage) {
  if (!known_.serving && !usage.is_whole) {
    warnings_.emplace_back("the log has findings for serving, and the policy has no such part");
    return;
  }
  Draft part(*this, usage);
  Usage later = *usage.serving;
  later.capabilities = 0;
  later.hosts.clear();
  // What stays denied to the whole is named when that is drafted.
  later.promises -= refused_among(later.promises);
  const Plan plan = known_plan();
  const query::FileRules rules(plan, this_machine(), query::Coverage(plan.process(), this_machine()));
  std::erase_if(later.paths, [&](const auto& use) { return rules.is_hidden(use.first); });
  const std::set<std::string> start_only = read_by_the_start_alone(usage);
  later.withheld.insert(start_only.begin(), start_only.end());
  // No rule is to be merged into one that the whole lacks.
  for (const FileGrant& grant : plan.process().grants) {
    if (rules.coverage().by_rules(parent_of(grant.path)).empty()) later.withheld.emplace(parent_of(grant.path));
  }
  part.leaves_out_paths_ = later.lacks_landlock;
  if (later.lacks_landlock)
    warnings_.emplace_back("serving gets no paths: the server has threads, and for those they need Landlock ABI 8");
  for (const std::string& warning : part.add(later, false)) {
    if (!usage.is_whole) warnings_.push_back("for serving, " + warning);
  }
  const query::Remedy& added = part.added_;
  std::set<std::string> exposed;
  for (const std::string& path : start_only) {
    const auto rule = find_enclosing(added.paths, path);
    if (rule != added.paths.end() && rule->second.has(Permission::read) && !is_within(path, "/usr") &&
        !is_within(path, "/proc"))
      exposed.insert(path);
  }
  if (!exposed.empty())
    warnings_.push_back(
        text_of("serving can still read {}, which only the start used; move out what is secret", some_of(exposed)));
  added_.serving = {added.promises, added.calls, added.system, added.paths};
  usage.promises |= added.promises;
  usage.system = usage.system || added.system;
  added.calls.for_each([&](kernel::SyscallId call) { usage.calls.add(call); });
  for (const auto& [path, letters] : added.paths) usage.paths[path] |= letters;
  std::erase_if(document_.children, [](const Value& member) { return member.key == "serving"; });
  Value tidy = in_order_of_keys(part.document_);
  if (!tidy.children.empty() || !known_.serving) document_.add("serving", std::move(tidy));
}

// A policy that would be refused is worse than one that lacks something.
void Draft::check_serving(const std::optional<Value>& before) {
  try {
    lenient_plan(added_.applied_to(known_));
  } catch (const Error& error) {
    warnings_.push_back(text_of("nothing was added to serving, because a launch would then say: {}", error.what()));
    added_.serving = query::ServingAdditions();
    std::erase_if(document_.children, [](const Value& member) { return member.key == "serving"; });
    if (before) document_.add("serving", *before);
  }
}

void Draft::add_flags(const Policy& flags) {
  Value written = to_json(flags);
  PolicyLoader(known_).merge_text(json::write(written), "the options");
  // A path that is mistyped would make the policy useless.
  Resolver resolver(this_machine());
  resolve_path_rules(flags, {}, resolver);
  if (flags.paths) {
    Value& rules = member_of(written, "paths", Value::object());
    for (Value& rule : rules.children) {
      const auto is_it = [&](const PathRule& given) { return pattern_text(given.path) == rule.key; };
      rule.key = spelling_of(std::ranges::find_if(*flags.paths, is_it)->path, surroundings_);
    }
  }
  merge_into(document_, written);
}

// To name a promise would take the others away from a document that only denies some.
Promises Draft::refused_among(Promises wanted) const {
  const Promises lacking = wanted - known_.promises.value_or(Promises());
  const bool only_denies = document_.find("deny_promises") != nullptr && known_.named_promises.empty();
  return only_denies ? lacking : lacking & denied_in(document_);
}

void Draft::add_promises(Promises promises, const kernel::SyscallSet& calls) {
  // A base without promises allows them all, and naming some would take the others away.
  const bool allows_all = !known_.promises && !starts_from_nothing_;
  added_.promises = allows_all ? Promises() : promises - known_.promises.value_or(Promises());
  const Promises denied = refused_among(added_.promises);
  if (!denied.empty())
    warnings_.push_back(text_of("it needs {}, which deny_promises takes away", join(promise_names(denied), " ")));
  added_.promises -= denied;
  if (!added_.promises.empty()) {
    Promises own = added_.promises;
    for (const Value& item : member_of(document_, "promises", Value::array()).children)
      own |= parse_promises(item.text);
    std::erase_if(document_.children, [](const Value& member) { return member.key == "promises"; });
    document_.add("promises", Value::string(join(promise_names(own), " ")));
  }
  calls.for_each([this](kernel::SyscallId call) {
    if (!known_.allowed_calls.has(call)) added_.calls.add(call);
  });
  if (!added_.calls.empty()) {
    append(member_of(member_of(document_, "syscalls", Value::object()), "allow", Value::array()),
           Value::strings(syscall_names(added_.calls)));
  }
}

Plan Draft::known_plan() const {
  Policy whole = known_;
  whole.serving.reset();
  whole.system = whole.system || added_.system;
  if (!whole.paths) whole.paths.emplace();
  return lenient_plan(std::move(whole));
}

void Draft::add_paths(const PathUses& rules, const query::Coverage& coverage) {
  if (rules.empty() && known_.has_path_rules() && !starts_from_nothing_) return;
  std::map<std::string, Value, PathOrder> by_spelling;
  // However the user has spelt a path, their rule must not come after the new one for it, and undo that.
  std::multimap<std::string, std::string> spellings;
  PathExpander expander(this_machine(), file_);
  for (const Value& rule : member_of(document_, "paths", Value::object()).children) {
    by_spelling[rule.key] = rule;
    if (const auto path = expander.from_file(rule.key, true)) spellings.emplace(resolve_path(*path).path, rule.key);
  }
  for (const auto& [path, wanted] : rules) {
    if (!is_utf8(path)) {
      warnings_.push_back(text_of("left out {}, whose name JSON cannot hold; grant its directory", path));
      continue;
    }
    // In full, so that the rule can be read by itself.
    const Permissions letters = without_implied(coverage.rule_to_add(path, wanted, true) | wanted);
    added_.paths[path] = letters;
    const Value text = Value::string(permission_letters(letters) + (link_status_of(path) ? "" : "?"));
    by_spelling.erase(pattern_text(path));
    const auto [first, last] = spellings.equal_range(path);
    for (auto old = first; old != last; ++old) by_spelling[old->second] = text;
    if (first == last) by_spelling[spelling_of(path, surroundings_)] = text;
  }
  Value& written = member_of(document_, "paths", Value::object());
  if (!rules.empty()) written.children.clear();
  for (const auto& [spelling, letters] : rules.empty() ? decltype(by_spelling)() : by_spelling)
    written.add(spelling, letters);
}

void Draft::add_network(const Usage& usage, bool has_port_rules) {
  const auto list_at = [this](std::string_view key) -> Value& {
    return member_of(member_of(document_, "network", Value::object()), key, Value::array());
  };
  for (const std::string& host : usage.hosts) {
    if (known_.network.mode == NetworkMode::allow && !known_.network.allow.contains(HostRule::parse(host)))
      added_.hosts.insert(host);
  }
  if (!added_.hosts.empty()) append(list_at("allow"), Value::strings(added_.hosts));
  if (!has_port_rules) return;

  // Its own servers will have other ports next time.
  const bool uses_random_ports = usage.bound.contains(0) && !usage.connected.empty();
  const bool is_new = usage.is_whole && usage.promises.has(Promise::inet) &&
                      (starts_from_nothing_ || !known_.promises.value_or(kAllPromises).has(Promise::inet));
  const auto add = [&](std::string_view key, const std::optional<Ports>& known, Ports used, bool wanted) {
    std::erase_if(used, [&](uint16_t port) { return known && known->contains(port); });
    if (known ? used.empty() : !wanted) return Ports();
    append(list_at(key), Value::numbers(used));
    return used;
  };
  added_.connect_ports =
      add("connect_ports", known_.network.connect_ports, usage.connected, is_new && !uses_random_ports);
  added_.bind_ports = add("bind_ports", known_.network.bind_ports, usage.bound, is_new && !usage.bound.empty());
}

std::vector<std::string> Draft::add(Usage usage, bool has_port_rules) {
  const Value* const old_part = document_.find("serving");
  const auto serving_before = old_part != nullptr ? std::optional(*old_part) : std::nullopt;
  if (usage.serving) add_serving(usage);
  const bool has_path_rules = (starts_from_nothing_ || known_.has_path_rules()) && !leaves_out_paths_;
  if (leaves_out_paths_) usage.paths.clear();
  if (leaves_out_paths_) usage.created.clear();
  if ((added_.system = usage.system && has_path_rules && !known_.system))
    member_of(document_, "system", Value::boolean(true)).text = "true";
  // Under an allowlist, even a name that /etc/hosts had is looked up.
  if (known_.network.mode == NetworkMode::allow && usage.promises.has(Promise::inet)) usage.promises |= Promise::dns;
  const Plan plan = known_plan();
  Vetting vetting(known_, plan, warnings_);
  const query::Coverage& coverage = vetting.coverage();
  if (!usage.is_whole) vetting.leave_out_risks(usage, file_);
  Generalised found = generalise(usage, surroundings_, [&](const std::string& path, Permissions permissions) {
    return coverage.by_rules(path).has(permissions);
  });
  add_promises(usage.promises | (found.tmppath ? Promises(Promise::tmppath) : Promises()), usage.calls);
  if (found.tmppath && !starts_from_nothing_ && !known_.promises && !known_.private_tmp)
    found.rules["/tmp"] |= kReadWriteCreate;
  vetting.widen_what_was_changed(usage, !is_part_, found.rules);
  if (has_path_rules) add_paths(found.rules, coverage);
  for (const std::string& path : added_.writable = usage.writable)
    append(member_of(document_, "writable", Value::array()), Value::strings(std::array{escape_path(path)}));
  add_network(usage, has_port_rules);
  if (const uint64_t missing = usage.capabilities & ~known_.capabilities; missing != 0) {
    append(member_of(document_, "capabilities", Value::array()), Value::strings(capability_names(missing)));
  }
  if (!usage.is_whole && !has_path_rules && !found.rules.empty())
    found.warnings.emplace_back("the policy has no path rules, so the files that its views leave out were not added");
  if (!usage.hosts.empty() && known_.network.mode == NetworkMode::none)
    found.warnings.push_back(text_of("the policy has no network, so {} stayed out", some_of(usage.hosts)));
  if (usage.serving) check_serving(serving_before);
  vetting.warn_of_what_stays_denied(usage, added_.paths);
  vetting.warn_of_exposure(added_.paths);
  found.warnings.insert(found.warnings.end(), warnings_.begin(), warnings_.end());
  return std::move(found.warnings);
}

std::optional<std::string> Draft::save() const {
  const auto old = status_of(file_);
  std::optional<std::string> copy;
  for (int number = 1; !copy && json::has_comments(old_text_); ++number) {
    if (const std::string name = text_of("{}.~{}~", file_, number); !link_status_of(name)) copy = name;
  }
  if (copy) write_new_file(*copy, old_text_);
  replace_file(file_, json::write(in_order_of_keys(document_)), old ? old->st_mode & kAccessBits : 0666);
  if (!old) return copy;
  const Fd file = open_path(file_.c_str(), O_RDONLY | O_NOFOLLOW);
  if (geteuid() == 0) require(fchown(file.get(), old->st_uid, old->st_gid), "keep the owner of", file_.c_str());
  require(fchmod(file.get(), old->st_mode & kAccessBits), "keep the mode of", file_.c_str());
  return copy;
}

}  // namespace sbx::observe
