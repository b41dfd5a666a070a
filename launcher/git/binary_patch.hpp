#pragma once

#include "git/command.hpp"

namespace sbx::git {

// Has git write the bodies of binary patches, which only `git apply` can read.
class BinaryPatches {
 public:
  // `directory` is empty, and sbx's own. The patches are for `work_tree`, which need not be a repository.
  BinaryPatches(const std::string& directory, const std::string& work_tree);

  // Null stands for a file that is not there.
  std::string between(const std::string* old, const std::string* now) const;

 private:
  Git git_;
};

}  // namespace sbx::git
