// The recent events of a sandbox, for `sbx-launch log`. It passes them all on to --log.
#pragma once

#include <unistd.h>

#include <chrono>
#include <deque>
#include <map>

#include "observe/event_line.hpp"

namespace sbx::control {

class Journal final : public observe::Recorder {
 public:
  // Either may be empty.
  Journal(observe::Recorder* log, std::function<void()> on_line) : log_(log), on_line_(std::move(on_line)) {}

  void record(std::string_view event, const std::string& key, const std::function<json::Value()>& fields) override;
  void lose(uint64_t events) override;

  // For this journal alone.
  void add(std::string_view event, const json::Value& fields, uint64_t count = 1);
  void write_out_repeats();

  // Lines are numbered from 0. Those before the first have been dropped.
  uint64_t first() const { return first_; }
  uint64_t end() const { return first_ + lines_.size(); }
  std::string line(uint64_t number, uint64_t also_lost) const;

 private:
  struct Repeats {
    std::string_view event;
    json::Value fields;
    uint64_t unwritten = 0;
    std::chrono::steady_clock::time_point due;
  };

  observe::Recorder* log_;
  std::function<void()> on_line_;
  std::deque<std::pair<std::string, uint64_t>> lines_;  // each with the events that were lost before it
  uint64_t first_ = 0;
  uint64_t lost_ = 0;
  std::map<std::string, Repeats> repeats_;
};

}  // namespace sbx::control
