// From the files that a run touched to the few rules that a person would write.
#pragma once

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
  bool system = false;
  bool tmppath = false;
  PathUses rules;
  std::vector<std::string> warnings;
};

Generalised generalise(const Usage& usage, const Surroundings& surroundings);

}  // namespace sbx::observe
