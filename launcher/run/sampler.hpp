// Holds the limits that the kernel cannot hold here, by looking at the sandbox's processes now and then.
#pragma once

#include <map>

#include "run/service.hpp"
#include "util/timer.hpp"

namespace sbx::run {

class Sampler : public Service {
 public:
  bool open(const Plan& plan) override;
  Status begin_inside(const Inside& inside) override;
  std::vector<int> kept_inside() const override { return {proc_.get()}; }
  int inside_fd() const override { return timer_.fd(); }
  void serve_inside() override;
  void account(Outcome& outcome) override;
  bool outlasts_program() const override { return true; }
  bool may_warn() const override { return true; }

 private:
  using Pause = std::chrono::milliseconds;

  std::string file_of(pid_t process, std::string_view name) const;
  bool is_inside(pid_t process, std::map<pid_t, bool>& known) const;
  std::vector<pid_t> processes();
  uint64_t memory_of(pid_t process, bool divides_shared) const;
  // Each returns how long it is at the least until its limit could be passed.
  Pause hold_cpu(const std::vector<pid_t>& processes, Pause limit);
  Pause hold_memory(const std::vector<pid_t>& processes, uint64_t limit);
  void end(pid_t process, Outcome::End cause);

  Limits limits_;
  Warn warn_;
  const Zygote* zygote_ = nullptr;
  Fd proc_;
  Timer timer_;
  long processors_ = 1;
  std::map<pid_t, bool> is_inside_;  // no process ever changes sides
  std::map<Outcome::End, uint64_t> kills_;
  std::set<pid_t> dying_;
  Outcome::End last_cause_ = Outcome::End::signal;
};

}  // namespace sbx::run
