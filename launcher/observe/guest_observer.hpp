// Shows a watcher the calls of the programs that `exec` starts, each of which has a filter and a listener of its own.
#pragma once

#include <list>

#include "observe/observer.hpp"
#include "util/poller.hpp"

namespace sbx::observe {

class GuestObserver : public run::Service {
 public:
  explicit GuestObserver(Watcher& watcher) : watcher_(watcher) {}

  // The socket through which a new program has to send its listener.
  Fd expect_guest();

  bool open(const Plan& plan) override;
  int fd() const override { return poller_.fd(); }
  void serve() override { poller_.serve(); }
  void pause(bool on) override;
  bool is_busy() const override;
  void finish(run::Outcome& outcome) override;

 private:
  struct Guest {
    Fd socket;
    std::optional<Listener> listener;
    std::optional<Understudy> understudy;
  };

  void take_listener(Guest& guest);
  void answer(Guest& guest);
  void drop(const Guest& guest);

  Watcher& watcher_;
  const Plan* plan_ = nullptr;
  Poller poller_;
  std::list<Guest> guests_;
};

}  // namespace sbx::observe
