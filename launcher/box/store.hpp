// Boxes' definitions and homes on disk. docs/boxes.md defines the format.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kernel/fd.hpp"
#include "policy/json.hpp"

namespace sbx::box {

struct Box {
  std::string name;
  uint64_t created = 0;  // the largest is the default box
  std::string agent;
  std::string user;                      // empty: whoever launches it
  std::map<std::string, bool> projects;  // whether each is writable; they held no symlink when they were granted
  json::Value policy = json::Value::object();
};

// Both throw for a name that is not a plain word.
std::string definition_of(const std::string& name);
std::string home_of(const std::string& name);

// The directories that no box may reach.
std::vector<std::string> own_directories();

std::vector<std::string> box_names();

// Without a name, the newest. A damaged file throws, with its name.
Box load_box(const std::optional<std::string>& name);

// To be held from loading a box until it is saved.
Fd lock_boxes();
void save_box(const Box& box);

// Launches share it, and purging needs it alone. Invalid if that cannot be had at once.
Fd lock_home(const std::string& name, bool alone);

}  // namespace sbx::box
