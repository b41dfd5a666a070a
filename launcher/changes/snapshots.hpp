// Takes the snapshots that a policy asks for, once its plan is accepted.
#pragma once

#include "run/service.hpp"

namespace sbx::changes {

class Snapshots : public run::Service {
 public:
  Needs offers() const override { return Need::snapshot; }
  void prepare(const Policy& policy, Target& target, const run::Warn& warn) override;
  void before_start() override;
  bool open(const Plan& /*plan*/) override { return false; }

 private:
  std::vector<std::string> projects_;
  std::string command_;
  const run::Warn* warn_ = nullptr;
};

// Throws for a directory that is no project.
void require_project(const std::string& directory);

}  // namespace sbx::changes
