// The form of an event, in --log and in `sbx-launch log`.
#pragma once

#include <functional>

#include "plan/target.hpp"
#include "policy/json.hpp"
#include "run/outcome.hpp"

namespace sbx::observe {

inline constexpr uint64_t kLogVersion = 1;

class Recorder {
 public:
  // Events with one key are repeats of the first, whose fields stand for all. Without a key it is no repeat.
  virtual void record(std::string_view event, const std::string& key, const std::function<json::Value()>& fields) = 0;
  virtual void lose(uint64_t events) = 0;

 protected:
  ~Recorder() = default;
};

timespec time_now();
std::string utc_text(const timespec& time);

std::string event_line(pid_t launcher, std::string_view event, const json::Value& fields, uint64_t count = 1,
                       const timespec& time = time_now());

// Says in the line that so many events before it are missing.
std::string with_lost(std::string line, uint64_t events);

json::Value start_of(const Target& target, const std::string& directory);
json::Value end_of(const run::Outcome& outcome);

}  // namespace sbx::observe
