// Asks another program of the host, without a shell.
#pragma once

#include <string>
#include <vector>

namespace sbx {

struct HelperResult {
  bool succeeded = false;
  std::string output;  // both streams
};

// The first word is an absolute path. A program that cannot be started has not succeeded.
HelperResult run_helper(const std::vector<std::string>& command);

}  // namespace sbx
