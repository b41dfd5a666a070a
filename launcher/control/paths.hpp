// The paths that have been added to a running sandbox. Each has a process of its own, so that planning a large
// directory holds up nobody. Changes are made one at a time.
#pragma once

#include <deque>
#include <list>

#include "control/lender.hpp"
#include "control/protocol.hpp"
#include "plan/addition.hpp"
#include "util/poller.hpp"
#include "util/timer.hpp"

namespace sbx::control {

class Paths {
 public:
  struct Change {
    AddedPath subject;
    bool adds;
    // Gets a holder's warnings, and then how it ended: `done`, `error`, or `note` if nothing had to change.
    std::function<void(const Packet&)> report;
    bool only_checks = false;
    bool renews = false;
  };

  Paths(const Policy& policy, const Target& target, const Plan& plan, const Lender& lender, Poller& poller,
        run::Warn warn)
      : policy_(policy), target_(target), plan_(plan), lender_(lender), poller_(poller), warn_(std::move(warn)) {}
  Paths(const Paths&) = delete;
  Paths& operator=(const Paths&) = delete;
  ~Paths();  // waits until the holders have cleared up

  void request(Change change);
  // A mount stays with the file that it was made of. This mounts afresh what the host has replaced, and calls `then`
  // once all is in place.
  void follow_host(std::function<void()> then = {});
  bool allows(std::string_view path, Permissions permissions) const;

 private:
  struct Holder {
    AddedPath subject;
    pid_t pid;  // 0 once it has gone; one for a path that an outer one has anyway goes at once
    Fd socket;
    std::optional<struct stat> file;  // that the path last led to
    bool holds = false;
    bool has_mount = false;
  };

  void start_timer();
  void begin_next();
  void expand(Change change);
  void begin(const Change& step);
  void hear(Holder& holder);
  void end_step(const Packet& result);
  Holder* holder_of(std::string_view path);

  const Policy& policy_;
  const Target& target_;
  const Plan& plan_;
  const Lender& lender_;
  Poller& poller_;
  const run::Warn warn_;
  std::deque<Change> requests_;
  std::deque<Change> steps_;  // of one request; the last has no path, and only answers
  Holder* busy_ = nullptr;    // with the first step
  std::list<Holder> holders_;
  Timer timer_;
};

}  // namespace sbx::control
