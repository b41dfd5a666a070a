#include "observe/draft.hpp"

#include <unistd.h>

#include <algorithm>

#include "host/local.hpp"
#include "plan/plan.hpp"
#include "policy/keys.hpp"
#include "policy/loader.hpp"
#include "policy/words.hpp"
#include "query/coverage.hpp"
#include "util/files.hpp"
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

}  // namespace

Draft::Draft(std::string file, std::vector<std::string> bases) : file_(resolve_path(absolute(file)).path) {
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
    document_ = json::parse(read_small_file(file_).value_or(""), file);
    starts_from_nothing_ = starts_from_nothing_ && document_.children.empty();
  }
  if (document_.find("version") == nullptr) document_.add("version", Value::number(kPolicyVersion));
  for (const std::string& base : bases) {
    append(member_of(document_, "extends", Value::array()), Value::strings(std::array{reference_to(base, file_)}));
  }
}

void Draft::add_promises(Promises promises, const kernel::SyscallSet& calls) {
  // A base without promises allows them all, and naming some would take the others away.
  const Promises missing = starts_from_nothing_ ? promises : promises - known_.promises.value_or(kAllPromises);
  if (!missing.empty()) {
    Promises own = missing;
    for (const Value& item : member_of(document_, "promises", Value::array()).children)
      own |= parse_promises(item.text);
    std::erase_if(document_.children, [](const Value& member) { return member.key == "promises"; });
    document_.add("promises", Value::string(join(promise_names(own), " ")));
  }
  if (!calls.empty()) {
    append(member_of(member_of(document_, "syscalls", Value::object()), "allow", Value::array()),
           Value::strings(syscall_names(calls)));
  }
}

void Draft::add_paths(const Generalised& found, const Surroundings& surroundings) {
  if (!starts_from_nothing_ && !known_.has_path_rules()) return;
  if (found.system && !known_.system) member_of(document_, "system", Value::boolean(true)).text = "true";
  Policy lenient = known_;
  if (lenient.paths)
    std::for_each(lenient.paths->begin(), lenient.paths->end(), [](PathRule& rule) { rule.optional = true; });
  lenient.paths = lenient.paths.value_or(std::vector<PathRule>());
  const Host newest{.machine = &this_machine(), .landlock_abi = landlock::kNewestAbi};
  const query::Coverage coverage(make_plan(lenient, newest).process(), this_machine());

  if (starts_from_nothing_ && !found.system) member_of(document_, "paths", Value::object());
  for (const auto& [path, permissions] : found.rules) {
    if (coverage.by_rules(path).has(permissions)) continue;
    Value& rules = member_of(document_, "paths", Value::object());
    const std::string spelling = spelling_of(path, surroundings);
    std::erase_if(rules.children, [&](const Value& old) { return old.key == spelling; });
    rules.add(spelling, Value::string(permission_letters(coverage.rule_to_add(path, permissions)) +
                                      (link_status_of(path) ? "" : "?")));
    std::stable_sort(rules.children.begin(), rules.children.end(),
                     [](const Value& a, const Value& b) { return PathOrder()(a.key, b.key); });
  }
}

void Draft::add_ports(const Usage& usage) {
  // Its own servers will have other ports next time.
  const bool uses_random_ports = usage.bound.contains(0) && !usage.connected.empty();
  const bool is_new = (starts_from_nothing_ || !known_.promises.value_or(kAllPromises).has(Promise::inet)) &&
                      usage.promises.has(Promise::inet);
  const auto add = [&](std::string_view key, const std::optional<Ports>& known, Ports used, bool wanted) {
    std::erase_if(used, [&](uint16_t port) { return known && known->contains(port); });
    if (known ? used.empty() : !wanted) return;
    append(member_of(member_of(document_, "network", Value::object()), key, Value::array()), Value::numbers(used));
  };
  add("connect_ports", known_.network.connect_ports, usage.connected, is_new && !uses_random_ports);
  add("bind_ports", known_.network.bind_ports, usage.bound, is_new && !usage.bound.empty());
}

std::vector<std::string> Draft::add(const Usage& usage, const Surroundings& surroundings, bool has_port_rules) {
  Generalised found = generalise(usage, surroundings);
  add_promises(usage.promises | (found.tmppath ? Promises(Promise::tmppath) : Promises()), usage.calls);
  if (found.tmppath && !starts_from_nothing_ && !known_.promises && !known_.private_tmp)
    found.rules["/tmp"] |= kReadWriteCreate;
  add_paths(found, surroundings);
  if (has_port_rules) add_ports(usage);
  if (const uint64_t missing = usage.capabilities & ~known_.capabilities; missing != 0) {
    append(member_of(document_, "capabilities", Value::array()), Value::strings(capability_names(missing)));
  }
  return std::move(found.warnings);
}

void Draft::save() const {
  Value tidy = Value::object();
  for (const Key& key : policy_keys()) {
    const Value* const value = document_.find(key.name);
    if (value != nullptr)
      tidy.add(key.name, key.name == "extends" && value->children.size() == 1 ? value->children[0] : *value);
  }
  const auto old = status_of(file_);
  replace_file(file_, json::write(tidy), old ? old->st_mode & ACCESSPERMS : 0666);
}

}  // namespace sbx::observe
