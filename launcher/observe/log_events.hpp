// The events of the log that tell what the program did: how they are written, and how `learn` reads them back.
#pragma once

#include "observe/denial.hpp"
#include "observe/event_line.hpp"
#include "observe/usage.hpp"

namespace sbx::observe {

class LoggedEvents : public Audience {
 public:
  explicit LoggedEvents(Recorder& log) : log_(log) {}

  void tell(const Denial& denial, const std::function<Actor()>& actor) override;
  // All but its denials.
  void see_relay_event(const net::Event& event);

 private:
  Recorder& log_;
  std::map<std::string, std::set<std::string>> targets_;  // by cure
};

struct LoggedUsage {
  Usage usage{.is_whole = false};
  std::set<std::string> directories;  // in which the launches began
  std::set<std::string> warnings;
};

// Adds what a log's denials lacked. Lines that are damaged are skipped with a warning.
void read_log(const std::string& file, LoggedUsage& found);

}  // namespace sbx::observe
