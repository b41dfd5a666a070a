#include "observe/guest_observer.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>

#include "util/files.hpp"

namespace sbx::observe {

bool GuestObserver::open(const Plan& plan) {
  plan_ = &plan;
  return true;
}

Fd GuestObserver::expect_guest() {
  auto [ours, its] = make_socket_pair(SOCK_SEQPACKET);
  // The sandbox can stop the new process between its two messages.
  constexpr timeval kPatience{1, 0};
  require(setsockopt(ours.get(), SOL_SOCKET, SO_RCVTIMEO, &kPatience, sizeof kPatience), "set a timeout");
  Guest& guest = guests_.emplace_back();
  guest.socket = std::move(ours);
  poller_.watch(guest.socket.get(), [this, &guest] { take_listener(guest); });
  return std::move(its);
}

// Without anybody to hold its listener, a program's diverted calls fail.
void GuestObserver::take_listener(Guest& guest) {
  poller_.forget(guest.socket.get());
  try {
    receive_listener(plan_->process(), std::exchange(guest.socket, {}), guest.listener);
    if (!guest.listener) return drop(guest);
    guest.understudy.emplace(*guest.listener);
    poller_.watch(guest.listener->fd(), [this, &guest] { answer(guest); });
  } catch (const Error&) {
    drop(guest);
  }
}

void GuestObserver::answer(Guest& guest) {
  Listener& listener = guest.listener.value();
  pollfd state{listener.fd(), POLLIN, 0};
  if (poll(&state, 1, 0) <= 0) return;
  if ((state.revents & POLLIN) == 0) return drop(guest);
  listener.serve([this](const Notification& notification) {
    try {
      watcher_.see(notification);
    } catch (const Error&) {  // the program works, and is waiting for its answer
    }
  });
}

void GuestObserver::drop(const Guest& guest) {
  if (guest.listener) poller_.forget(guest.listener->fd());
  guests_.remove_if([&](const Guest& other) { return &other == &guest; });
}

void GuestObserver::pause(bool on) {
  for (const Guest& guest : guests_) {
    if (guest.understudy) guest.understudy->stand_in(on);
  }
}

bool GuestObserver::is_busy() const {
  return std::ranges::any_of(guests_, [](const Guest& guest) { return guest.socket.valid(); });
}

// The understudies answer for what is left running.
void GuestObserver::finish(run::Outcome& /*outcome*/) {
  poller_ = {};
  guests_.clear();
}

}  // namespace sbx::observe
