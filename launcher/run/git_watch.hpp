// Keeps the host's git safe from what a run does to a repository's settings.
#pragma once

#include "run/service.hpp"
#include "run/window.hpp"

namespace sbx::run {

// A file that is missing cannot be made read-only, so those that would redirect git are looked for afterwards.
void warn_of_git_redirections(const std::vector<std::string>& paths, const Warn& warn);

class GitWatch : public Service {
 public:
  explicit GitWatch(Warn warn) : warn_(std::move(warn)) {}

  bool open(const Plan& plan) override;
  Status begin_inside(const Inside& /*inside*/) override { return window_.begin_inside(); }
  void begin() override { window_.begin(); }
  int fd() const override { return window_.fd(); }
  void serve() override;
  void finish(Outcome& outcome) override;
  bool may_warn() const override { return true; }

 private:
  void take_in_hosts_changes(size_t index);
  void carry_out(size_t index);
  void warn_of_new_submodules(const std::string& repository) const;

  Warn warn_;
  const SandboxPlan* plan_ = nullptr;
  std::vector<PrivateGitConfig> configs_;  // with the host's content as the sandbox last got it
  Window window_;
};

}  // namespace sbx::run
