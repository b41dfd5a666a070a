// Lets a service in the supervisor look at the sandbox's own directories while it runs, and after it has ended.
#pragma once

#include <string>
#include <vector>

#include "base/status.hpp"
#include "kernel/fd.hpp"
#include "util/timer.hpp"

namespace sbx::run {

// Its methods go with those of a Service.
class Window {
 public:
  void open(std::vector<std::string> directories);
  Status begin_inside() const;
  void begin() { inside_ = {}; }

  // Readable five times a second. Polling is cheaper than closing an inotify descriptor, and sees through overlays.
  int fd() const { return timer_.fd(); }
  void serve() const;

  // A negated errno if the sandbox ended before it had its views.
  int directory(size_t index);

  // The mounts last as long as this is put off.
  void close() { *this = {}; }

 private:
  std::vector<std::string> paths_;
  std::vector<Fd> directories_;
  Fd inside_;
  Fd outside_;
  Timer timer_;
};

}  // namespace sbx::run
