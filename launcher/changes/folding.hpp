// Changes as a person wants to see them.
#pragma once

#include "changes/change.hpp"
#include "run/service.hpp"

namespace sbx::changes {

// One change, or all those in a directory that git ignores.
struct Line {
  std::string path;                // absolute
  const Change* change = nullptr;  // the first, if there are several
  size_t folded = 0;               // how many files

  Change::Kind kind;
};

// Without the directories that are evident. `named` are absolute paths that the user asked for: no directory at or
// above one is folded.
std::vector<Line> folded_lines(const Batch& batch, const std::vector<std::string>& named, const run::Warn& warn);
std::vector<Line> plain_lines(const Batch& batch);

}  // namespace sbx::changes
