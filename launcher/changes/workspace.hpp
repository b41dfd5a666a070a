#pragma once

#include <string>

#include "kernel/fd.hpp"

namespace sbx::changes {

// A directory in the store that lasts as long as this object. If the process is killed, the next one removes it.
class Workspace {
 public:
  Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
  Fd lock_;
};

// Removes those that killed processes have left.
void sweep_workspaces();

}  // namespace sbx::changes
