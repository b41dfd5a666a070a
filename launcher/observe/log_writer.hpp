// Gets lines into the log without ever making the caller wait: a process of its own does the writing.
#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "kernel/fd.hpp"
#include "util/shared.hpp"

namespace sbx::observe {

class LogWriter {
 public:
  // Creates the file, or throws. `name` may also be a pipe, a device, or one of this process's descriptors.
  explicit LogWriter(const std::string& name);
  LogWriter(const LogWriter&) = delete;
  LogWriter& operator=(const LogWriter&) = delete;
  ~LogWriter();  // a file that was made and never used goes again

  // By which the program could get at the log.
  const std::optional<std::string>& path() const { return path_; }

  // `line` is a JSON object and a newline, and stands for `count` events.
  void send(const std::string& line, uint64_t count);
  // The next line that is written says how many were lost before it.
  void lose(uint64_t count) { sent_ += count; }

  // Waits a little for the writer, and returns how many events the log neither holds nor has counted.
  uint64_t close(const std::string& last_line);

 private:
  void start();
  void send(const std::string& line, uint64_t count, int flags);

  std::optional<std::string> path_;
  std::string file_;  // the real path of a regular file, which is opened afresh when it has been rotated
  Fd stream_;         // of anything else
  bool has_made_file_ = false;
  Fd socket_;
  pid_t writer_ = 0;
  uint64_t sent_ = 0;
  Shared<std::atomic<uint64_t>> accounted_for_ = make_shared_with_children<std::atomic<uint64_t>>();
};

}  // namespace sbx::observe
