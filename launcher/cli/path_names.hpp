// Between absolute paths, and paths as the user types them here.
#pragma once

#include <string>

#include "util/files.hpp"

namespace sbx::cli {

class PathNames {
 public:
  explicit PathNames(std::string project);

  const std::string& project() const { return project_; }
  const std::string& here() const { return here_; }
  bool is_home(const std::string& path) const { return path == home_; }

  std::string of(const std::string& path) const;
  // For "in ...".
  std::string place(const std::string& directory) const;

 private:
  std::string project_;
  std::string here_ = working_directory();
  std::string home_;
};

// The last name is not followed, as it may be a symlink that the sandbox changed.
std::string path_for_operand(const std::string& operand);

}  // namespace sbx::cli
