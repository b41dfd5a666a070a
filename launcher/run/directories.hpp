// All that a launch makes on the host: what --rw asks for, parts of kept overlays, and a stand-in for /tmp.
#pragma once

#include "plan/plan.hpp"
#include "run/service.hpp"

namespace sbx::run {

void create_directories(const std::vector<std::string>& paths, const std::optional<Account>& owner);
void create_directories(const Plan& plan);

// Throws what create_directories would, without creating anything.
void require_creatable(const std::vector<std::string>& paths);

// Makes the plan's temporary directory, and removes it at the end. In case this process cannot, because it is killed or
// confined, a process of its own does that once this one has ended.
class TemporaryDirectory : public Service {
 public:
  explicit TemporaryDirectory(Warn warn) : warn_(std::move(warn)) {}
  ~TemporaryDirectory() override { remove(); }

  bool open(const Plan& plan) override;
  bool may_warn() const override { return true; }

  void leave_to_remover() { path_.clear(); }

 private:
  void start_remover() const;
  void remove();

  Warn warn_;
  std::string path_;
};

}  // namespace sbx::run
