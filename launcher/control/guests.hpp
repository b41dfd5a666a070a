// The programs that `exec` starts. The supervisor hands each connection to the init, which then stands between the
// command and its program. So they go on while the supervisor is stopped.
#pragma once

#include <map>
#include <set>

#include "run/service.hpp"
#include "util/poller.hpp"

namespace sbx::control {

class Guests : public run::Service {
 public:
  // In the supervisor. `observer` may be invalid.
  void hand_over(int connection, int order, int observer, bool is_on_terminal) const;
  void expect_none() { are_expected_ = false; }

  void prepare(const Policy& policy, Target& target, const run::Warn& warn) override;
  bool open(const Plan& plan) override;
  bool needs_zygote() const override { return true; }
  Status begin_inside(const run::Inside& inside) override;
  int inside_fd() const override { return connections_.fd(); }
  void serve_inside() override { connections_.serve(); }
  void receive_inside(std::string_view payload, std::span<Fd> descriptors) override;
  void note_child(pid_t pid, int wait_status) override;
  bool has_programs() const override { return !guests_.empty(); }
  void signal_programs(int signal) override;
  void end_programs(bool timed_out) override;
  void connect(const run::Outside& outside) override { outside_ = &outside; }

 private:
  struct Guest {
    Fd connection;
    bool has_monitor;
    std::set<int> signals;  // that were passed on
  };

  struct Newcomer {
    pid_t pid = 0;
    Fd socket;
  };

  Newcomer start_newcomer(bool is_spare) const;
  void dismiss_spare();
  void obey(pid_t pid);
  void send_signal(pid_t pid, int signal, bool to_group) const;
  void see_off(pid_t pid, int wait_status);

  const Policy* policy_ = nullptr;
  const Plan* plan_ = nullptr;
  const run::Outside* outside_ = nullptr;
  run::Zygote* zygote_ = nullptr;
  bool are_expected_ = true;
  Poller connections_;
  std::map<pid_t, Guest> guests_;
  Newcomer spare_;  // one command is often followed by another
};

}  // namespace sbx::control
