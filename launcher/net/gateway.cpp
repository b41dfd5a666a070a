#include "net/gateway.hpp"

#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "net/relay.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/passing.hpp"

namespace sbx::net {

Gateway::Gateway(const RelayPlan& plan, Report report) : plan_(plan), report_(std::move(report)) {
  for (const uint16_t port : plan.publish) {
    for (const IpAddress& address : {IpAddress::loopback_v4(), IpAddress::loopback_v6()}) {
      const Door& door =
          published_.emplace_back(Door{Door::Kind::localhost, {address, port}, listen_at({address, port})});
      if (!address.is_v4() && door.socket.error() != EADDRINUSE) continue;
      require(check(door.socket.get(), "publish", door.endpoint.text().c_str()));
    }
  }
  std::tie(keepers_end_, relays_end_) = make_socket_pair(SOCK_SEQPACKET);
}

Status Gateway::begin_inside() {
  relays_end_ = {};
  return open_doors(plan_, keepers_end_.get());
}

void Gateway::serve_inside() {
  if (!answer_request(keepers_end_.get())) keepers_end_ = {};
}

void Gateway::begin() {
  keepers_end_ = {};
  doors_ = doors_for(plan_);
  for (Door& door : doors_) door.socket = receive_descriptor(relays_end_.get());
  knocks_ = Fd(require(epoll_create1(EPOLL_CLOEXEC), "make an event queue"));
  for (const auto* doors : {&doors_, &published_}) {
    for (const Door& door : *doors) {
      epoll_event readable{EPOLLIN, {}};
      if (door.socket.error() == EMFILE) require(check(door.socket.get(), "listen for the relay"));
      if (door.socket.valid())
        require(epoll_ctl(knocks_.get(), EPOLL_CTL_ADD, door.socket.get(), &readable), "watch a listener");
    }
  }
}

void Gateway::start_relay() {
  knocks_ = {};
  Fd relays_control;
  std::tie(control_, relays_control) = make_socket_pair(SOCK_SEQPACKET);
  RelaySetup setup{plan_, std::move(doors_), std::move(published_), relays_end_.get(), relays_control.get()};
  relay_ = require(fork(), "start the relay");
  if (relay_ == 0) run_relay(std::move(setup));
  relays_end_ = {};
}

void Gateway::serve() {
  if (!control_.valid()) return start_relay();
  Event event;
  if (recv(control_.get(), &event, sizeof event, 0) != sizeof event) {
    control_ = {};
    return;
  }
  event.text[sizeof event.text - 1] = '\0';
  report_(event);
}

void Gateway::finish() {
  if (epoll_event knock{}; knocks_.valid() && epoll_wait(knocks_.get(), &knock, 1, 0) > 0) start_relay();
  if (relay_ == 0) return;
  shutdown(control_.get(), SHUT_WR);
  while (control_.valid()) serve();
  int status = 0;
  waitpid(relay_, &status, 0);
  if (WIFSIGNALED(status))
    report_(Event::about(Event::Kind::trouble, text_of("the relay was ended by signal {}", WTERMSIG(status))));
}

}  // namespace sbx::net
