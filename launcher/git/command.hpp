// Runs git. A sandbox may have written the repository, so git is confined: it can start no other program, and so no
// hook, filter or helper, and it has no network.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "run/run.hpp"

namespace sbx::git {

using Words = std::vector<std::string>;

// What git may use besides the system's files.
struct Reach {
  std::vector<std::string> readable;
  std::vector<std::string> writable;
  bool sets_modes = false;         // and times, which path rules cannot keep to those paths
  std::optional<Account> account;  // in place of root
};

// A git that runs. It is ended with this object.
class Process {
 public:
  explicit Process(run::Child child) : child_(std::move(child)) {}
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  // Nothing if it has not ended in time. -1 is for ever.
  std::optional<run::Outcome> wait(int milliseconds);

 private:
  run::Child child_;
};

class Git {
 public:
  // `repository` is a git directory. It starts in `work_tree`.
  Git(const std::string& repository, std::string work_tree, Reach reach);

  // The same with one thing more. It ignores the user's own settings otherwise, and is waited for however long it
  // takes.
  Git with(std::string_view name, std::string_view value) const;
  Git with_users_settings() const;
  Git with_setting(const std::string& assignment) const;
  Git with_patience(int milliseconds) const;

  // What it prints. A failure throws with git's own message.
  std::string output(const Words& arguments, std::string_view input = {}) const;
  // The first line of that, or nothing if git fails.
  std::optional<std::string> answer(const Words& arguments) const;

  const std::string& work_tree() const { return work_tree_; }

  void filter(const Words& arguments, int input, int output) const;
  std::unique_ptr<Process> start(const Words& arguments, int input, int output, int errors) const;

 private:
  // Git's complaint, if it fails.
  std::optional<std::string> attempt(const Words& arguments, int input, int output) const;

  std::string work_tree_;
  Reach reach_;
  Environment environment_;
  // Git could run neither of the first two, and would count that as their refusal. Without the third, its memory would
  // follow the sizes of files.
  Words settings_{"core.hooksPath=/dev/null", "core.fsmonitor=", "core.bigFileThreshold=16m"};
  int patience_ = -1;
};

// A file in memory that holds the text.
Fd file_with(std::string_view text);

}  // namespace sbx::git
