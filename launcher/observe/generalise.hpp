// From the files that a run touched to the few rules that a person would write.
#pragma once

#include <functional>
#include <vector>

#include "observe/usage.hpp"

namespace sbx::observe {

struct Surroundings {
  std::string working_directory;
  std::string home;
  std::vector<std::string> temporary_directories;
  std::vector<std::string> credentials;  // whether or not they exist yet

  static Surroundings of_this_process();
};

struct Generalised {
  bool tmppath = false;
  PathUses rules;
  std::vector<std::string> warnings;
};

// Whether the policy that is being added to has it already.
using IsGranted = std::function<bool(const std::string& path, Permissions permissions)>;

Generalised generalise(const Usage& usage, const Surroundings& surroundings, const IsGranted& is_granted);

}  // namespace sbx::observe
