// --report: the outcome as a file. It is written when nothing of the sandbox is left, over whatever that has put there.
#pragma once

#include "kernel/fd.hpp"
#include "run/service.hpp"

namespace sbx::run {

inline constexpr uint64_t kReportVersion = 1;

// So that it cannot pass for that of a launch that is refused. Any other file stays: nothing is known of the path yet.
void remove_earlier_report(const std::string& name);

class Report : public Service {
 public:
  // Throws unless it can be written, and removes what is there. `name` may also be a descriptor, or a device.
  explicit Report(const std::string& name);

  void prepare(const Policy& policy, Target& target, const Warn& warn) override;
  bool open(const Plan& plan) override;
  std::vector<int> kept_inside() const override { return {root_.get(), stream_.get()}; }
  void conclude(const Outcome& outcome) override;
  bool may_warn() const override { return true; }

 private:
  void note_place(const std::string& path);
  Fd open_directory() const;
  void move_aside(int directory, const std::string& path) const;

  std::string name_;                     // absolute, as it was given
  std::string path_;                     // without links; empty for a mere stream
  std::map<std::string, mode_t> modes_;  // of the directories on the way, at the start
  Fd root_;                              // the host's, also for the init
  Fd stream_;
  Warn warn_;
};

}  // namespace sbx::run
