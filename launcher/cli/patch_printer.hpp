// Prints changes as one patch that `git apply` takes in this directory, or as a summary of it.
#pragma once

#include "changes/diff.hpp"
#include "changes/folding.hpp"
#include "changes/workspace.hpp"
#include "cli/path_names.hpp"
#include "git/binary_patch.hpp"

namespace sbx::cli {

class PatchPrinter {
 public:
  // `named` are the paths that the user asked for. Reversed, it shows what the batches would take back.
  PatchPrinter(const PathNames& names, const std::vector<std::string>& named, bool is_summary,
               bool is_reversed = false);

  void print(const changes::Batch& batch);
  // What is no file.
  void remark(std::string_view line) const;

  // The summary's total, or warnings of what applying the patch would miss.
  void finish() const;

 private:
  void print_file(const std::string& path, const changes::FileVersion& old, const changes::FileVersion& now);
  void count_file(const std::string& text, const changes::FileVersion& old, const changes::FileVersion& now);
  std::optional<std::string> encode(const changes::FileVersion& old, const changes::FileVersion& now);

  const PathNames& names_;
  const std::vector<std::string>& named_;
  const bool is_summary_;
  const bool is_reversed_;
  const bool is_for_reading_;  // on a terminal, where no program takes it
  const std::string top_;      // git takes a patch's paths from here

  std::optional<changes::Workspace> workspace_;
  std::optional<git::BinaryPatches> binary_;
  bool can_encode_ = true;

  std::vector<std::string> only_shown_;
  std::vector<std::string> beyond_here_;
  size_t files_ = 0;
  size_t added_ = 0;
  size_t removed_ = 0;
};

// "added", "changed" or "deleted".
std::string_view word_for(changes::Change::Kind kind);

// As `changes list` shows it.
std::string text_for(const changes::Line& line, const PathNames& names);

}  // namespace sbx::cli
