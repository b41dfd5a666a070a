#include "util/poller.hpp"

#include <sys/epoll.h>

#include "util/error.hpp"

namespace sbx {

void Poller::watch(int fd, std::function<void()> handler, bool writing) {
  if (!epoll_.valid()) epoll_ = Fd(require(epoll_create1(EPOLL_CLOEXEC), "make an event queue"));
  epoll_event wanted{EPOLLIN | (writing ? EPOLLOUT : 0U), {.fd = fd}};
  require(epoll_ctl(epoll_.get(), handlers_.contains(fd) ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, fd, &wanted),
          "watch a socket");
  handlers_[fd] = std::move(handler);
}

void Poller::forget(int fd) {
  if (handlers_.erase(fd) > 0) epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, fd, nullptr);
}

void Poller::serve() {
  epoll_event ready{};
  if (epoll_wait(epoll_.get(), &ready, 1, 0) <= 0) return;
  const std::function<void()> handler = handlers_.at(ready.data.fd);  // it may forget itself
  handler();
}

}  // namespace sbx
