// For --ask. A look-up names no port, and a raw address needs none, so the relay learns only here where to listen.
#pragma once

#include "net/relay_service.hpp"
#include "observe/observer.hpp"
#include "observe/socket_access.hpp"

namespace sbx::observe {

class ConnectWatcher : public Watcher {
 public:
  explicit ConnectWatcher(net::RelayService& relay) : relay_(relay) {}

  Observation observation(const Policy& /*policy*/) const override {
    return {.watched = kernel::SyscallSet::of("connect"), .sees_errors = false};
  }

  void see(const Notification& notification) override {
    const auto access = notification.is_refused ? std::nullopt : socket_access_of(notification.call);
    if (access && access->endpoint && access->is_tcp && !access->binds) relay_.admit(*access->endpoint);
  }

  void finish(bool /*succeeded*/) override {}
  bool is_thorough() const override { return false; }

 private:
  net::RelayService& relay_;
};

}  // namespace sbx::observe
