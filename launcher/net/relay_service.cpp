#include "net/relay_service.hpp"

#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "net/relay.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/passing.hpp"

namespace sbx::net {

RelayService::RelayService(const RelayPlan& plan, Report report) : plan_(plan), report_(std::move(report)) {
  for (const uint16_t port : plan.publish) {
    for (const IpAddress& address : {IpAddress::loopback_v4(), IpAddress::loopback_v6()}) {
      const Listener& listener =
          published_.emplace_back(Listener{Listener::Kind::localhost, {address, port}, listen_at({address, port})});
      if (!address.is_v4() && listener.socket.error() != EADDRINUSE) continue;
      require(check(listener.socket.get(), "publish", listener.endpoint.text().c_str()));
    }
  }
  std::tie(keepers_end_, relays_end_) = make_socket_pair(SOCK_SEQPACKET);
}

Status RelayService::begin_inside() {
  relays_end_ = {};
  return open_listeners(plan_, keepers_end_.get());
}

void RelayService::serve_inside() {
  if (!answer_request(keepers_end_.get())) keepers_end_ = {};
}

void RelayService::begin() {
  keepers_end_ = {};
  inside_ = listeners_for(plan_);
  for (Listener& listener : inside_) listener.socket = receive_descriptor(relays_end_.get());
  pending_ = Fd(require(epoll_create1(EPOLL_CLOEXEC), "make an event queue"));
  for (const auto* listeners : {&inside_, &published_}) {
    for (const Listener& listener : *listeners) {
      epoll_event readable{EPOLLIN, {}};
      if (listener.socket.error() == EMFILE) require(check(listener.socket.get(), "listen for the relay"));
      if (listener.socket.valid())
        require(epoll_ctl(pending_.get(), EPOLL_CTL_ADD, listener.socket.get(), &readable), "watch a listener");
    }
  }
}

void RelayService::start_relay() {
  pending_ = {};
  Fd relays_control;
  std::tie(control_, relays_control) = make_socket_pair(SOCK_SEQPACKET);
  RelaySetup setup{plan_, std::move(inside_), std::move(published_), relays_end_.get(), relays_control.get()};
  relay_ = require(fork(), "start the relay");
  if (relay_ == 0) run_relay(std::move(setup));
  relays_end_ = {};
}

void RelayService::serve() {
  if (!control_.valid()) return start_relay();
  Event event;
  if (recv(control_.get(), &event, sizeof event, 0) != sizeof event) {
    control_ = {};
    return;
  }
  event.text[sizeof event.text - 1] = '\0';
  report_(event);
}

void RelayService::finish() {
  if (epoll_event pending{}; pending_.valid() && epoll_wait(pending_.get(), &pending, 1, 0) > 0) start_relay();
  if (relay_ == 0) return;
  shutdown(control_.get(), SHUT_WR);
  while (control_.valid()) serve();
  int status = 0;
  waitpid(relay_, &status, 0);
  if (WIFSIGNALED(status))
    report_(Event::about(Event::Kind::trouble, text_of("the relay was ended by signal {}", WTERMSIG(status))));
}

}  // namespace sbx::net
