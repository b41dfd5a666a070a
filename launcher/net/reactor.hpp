// The relay's event loop.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "kernel/fd.hpp"

namespace sbx::net {

using Clock = std::chrono::steady_clock;

// Does all that it can without waiting whenever it is woken, for whatever reason.
class Task {
 public:
  using Id = uint64_t;

  Task() = default;
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  virtual ~Task() = default;

  // Returns false once it is done.
  virtual bool advance(Id self) = 0;
  virtual bool is_wanted() const { return true; }
};

// Tasks are known by ids that are never reused, so waking one that has ended is harmless.
class Reactor {
 public:
  Reactor();

  Task::Id start(std::unique_ptr<Task> task);
  // A task that never ends, for one descriptor.
  Task::Id on_readable(int fd, std::function<void(Task::Id)> handler);

  // Edge-triggered, for reading and writing, until the descriptor is closed.
  bool watch(int fd, Task::Id task, bool writing = true) const;
  // For one that another process has too, and that closing would therefore not remove.
  void unwatch(int fd) const;
  void wake(Task::Id task) { ready_.push_back(task); }
  void wake_all();
  void wake_at(Task::Id task, Clock::time_point time) { alarms_.emplace(time, task); }

  // Neither may end the task that calls it.
  void cancel(Task::Id task) { tasks_.erase(task); }
  void cancel_unwanted();

  // Waits until something is due, and advances all that is.
  void turn();

 private:
  int milliseconds_to_wait() const;

  Fd epoll_;
  Task::Id last_id_ = 0;
  std::map<Task::Id, std::unique_ptr<Task>> tasks_;
  std::vector<Task::Id> ready_;
  std::set<std::pair<Clock::time_point, Task::Id>> alarms_;
};

}  // namespace sbx::net
