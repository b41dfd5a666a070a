// Appends refusals and grants to the status file that the programs can read.
#pragma once

#include <chrono>
#include <map>

#include "control/lender.hpp"

namespace sbx::control {

class StatusWriter {
 public:
  explicit StatusWriter(const Lender& lender) : lender_(lender) {}

  // It does nothing unless the sandbox has the file.
  void open(const Plan& plan);
  void close() { is_wanted_ = false; }
  void add(const std::string& line);
  // A program that tries again and again gets a line now and then.
  void add_refusal(const std::string& entry);

 private:
  const Lender& lender_;
  bool is_wanted_ = false;
  Fd file_;
  size_t written_ = 0;
  std::map<std::string, std::chrono::steady_clock::time_point> next_refusals_;
};

}  // namespace sbx::control
