// The program that runs containers.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "policy/policy.hpp"

namespace sbx::container {

// Its path. Without a name in the policy, Docker comes before Podman.
std::optional<std::string> find_engine(const Policy& policy);

struct Engine {
  std::string path;
  bool is_podman = false;
  bool is_rootless_docker = false;  // where the user who runs the daemon is root inside, and no other id is theirs
};

// Throws if there is none.
Engine require_engine(const Policy& policy);

// A container outlives a client that is killed. This leaves a child that removes it once this process has ended.
// `last_word`, if it is set, is called just before that, and still has standard error.
void remove_after_exit(const Engine& engine, const std::string& name, const std::function<void()>& last_word);

}  // namespace sbx::container
