// Many descriptors behind one, for a service that has only one to be polled by. It costs nothing until it is used.
#pragma once

#include <functional>
#include <map>

#include "kernel/fd.hpp"

namespace sbx {

class Poller {
 public:
  int fd() const { return epoll_.get(); }

  // The handler is called for as long as the descriptor is readable, and if `writing`, writable. Throws.
  void watch(int fd, std::function<void()> handler, bool writing = false);
  // Before it is closed: a copy in another process would keep it here.
  void forget(int fd);

  // Calls one handler, if any is due.
  void serve();

 private:
  Fd epoll_;
  std::map<int, std::function<void()>> handlers_;
};

}  // namespace sbx
