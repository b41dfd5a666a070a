// All that a launch makes on the host: what --rw asks for, parts of kept overlays, and a stand-in for /tmp.
#pragma once

#include "plan/plan.hpp"
#include "run/service.hpp"

namespace sbx::run {

void create_directories(const std::vector<std::string>& paths, const std::optional<Account>& owner);
void create_directories(const Plan& plan);

// Throws what create_directories would, without creating anything.
void require_creatable(const std::vector<std::string>& paths);

// Makes the plan's temporary directory, and removes it at the end: in the init, if the supervisor was killed.
class TemporaryDirectory : public Service {
 public:
  explicit TemporaryDirectory(Warn warn) : warn_(std::move(warn)) {}
  ~TemporaryDirectory() override { remove(); }

  bool open(const Plan& plan) override;
  void end_inside(bool supervisor_is_gone) override;
  bool may_warn() const override { return true; }

  // For a process that confines itself, and so cannot remove it: a process of its own does, once this one has ended.
  void outlast_this_process();

 private:
  void remove();

  Warn warn_;
  std::string path_;
};

}  // namespace sbx::run
