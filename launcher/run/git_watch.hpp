#pragma once

#include "run/service.hpp"

namespace sbx::run {

// A file that is missing cannot be made read-only, so those that would redirect git are looked for afterwards.
void warn_of_git_redirections(const std::vector<std::string>& paths, const Warn& warn);

class GitWatch : public Service {
 public:
  explicit GitWatch(Warn warn) : warn_(std::move(warn)) {}

  bool open(const Plan& plan) override {
    paths_ = plan.sandbox().git_redirections;
    return !paths_.empty();
  }
  void finish(Outcome& /*outcome*/) override { warn_of_git_redirections(paths_, warn_); }
  bool may_warn() const override { return true; }

 private:
  Warn warn_;
  std::vector<std::string> paths_;
};

}  // namespace sbx::run
