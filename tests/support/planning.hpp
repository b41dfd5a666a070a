// Plans for a made-up machine, on which an ordinary user has every feature until a test takes one away.
#pragma once

#include "plan/plan.hpp"
#include "policy/words.hpp"
#include "support/fake_machine.hpp"
#include "support/unit.hpp"

namespace sbx::testing {

class Planning : public ::testing::Test {
 protected:
  using Lines = std::vector<std::string>;

  Policy policy(std::string_view text) const {
    Policy read;
    PolicyLoader(read, machine_).merge_text(text, "p.json");
    return read;
  }

  Plan plan(std::string_view text, const Target& target = {{"tool"}}) const {
    return make_plan(policy(text), host_, target);
  }

  std::string refusal_of(std::string_view text) const {
    return error_from([&] { plan(text).findings().settle(policy(text).best_effort); });
  }

  // What the rules at and above a path give there, as letters.
  static std::string granted(const Plan& made, std::string_view path) {
    Permissions permissions;
    for (const FileGrant& grant : made.process().grants) {
      if (grant.grantor != Grantor::listing && is_within(path, grant.path)) permissions |= grant.permissions;
    }
    return permission_letters(permissions);
  }

  static Lines unenforced(const Plan& made) {
    Lines rules;
    for (const UnenforcedRule& dropped : made.findings().unenforced) rules.push_back(dropped.rule);
    return rules;
  }

  // The mount that shows a path: its place, its kind, and whether it is read-only.
  static std::string mount_at(const Plan& made, std::string_view path) {
    constexpr std::string_view kKinds[] = {"host",      "scratch",   "persistent", "blank", "overlay",
                                           "processes", "terminals", "text",       "link"};
    const auto& [root, mount] = made.sandbox().layout.enclosing(path);
    return text_of("{} {}{}", root, kKinds[static_cast<size_t>(mount.kind)], mount.read_only ? " ro" : "");
  }

  void forbid_namespaces() { host_.no_namespaces = {"no namespaces", "allow them"}; }
  void remove_landlock() {
    host_.no_landlock = {"no Landlock", "switch it on"};
    host_.landlock_abi = 0;
  }

  FakeMachine machine_;
  Host host_{.machine = &machine_,
             .kernel = {6, 12},
             .landlock_abi = landlock::kNewestAbi,
             .uid = FakeMachine::kUser,
             .gid = FakeMachine::kUser};
};

}  // namespace sbx::testing
