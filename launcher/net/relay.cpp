#include "net/relay.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "child/descriptors.hpp"
#include "host/local.hpp"
#include "net/stub.hpp"
#include "policy/words.hpp"
#include "run/run.hpp"
#include "util/passing.hpp"

namespace sbx::net {
namespace {

constexpr size_t kSpareDescriptors = 400;  // for look-ups and name server clients
constexpr std::chrono::seconds kTimeToFlush{5};

size_t raise_descriptor_limit() {
  rlimit limit{};
  require(getrlimit(RLIMIT_NOFILE, &limit), "read the descriptor limit");
  limit.rlim_cur = limit.rlim_max;
  require(setrlimit(RLIMIT_NOFILE, &limit), "raise the descriptor limit");
  return limit.rlim_cur;
}

// Directories, because the resolver's files are replaced when the host changes networks. Without Landlock, a private
// root keeps it to them.
void confine_self(bool best_effort, const Report& report) {
  const bool has_landlock = !inspect_host().no_landlock;
  Policy policy;
  policy.add_promises(parse_promises("stdio rpath inet dns thread recvfd sendfd"));
  policy.denied_calls = kernel::SyscallSet::of("listen");
  policy.allowed_calls = kernel::SyscallSet::of("ioctl");  // for the length of a send queue
  policy.cwd = PathEntry{"/"};
  policy.private_root = !has_landlock;
  policy.best_effort = best_effort || !has_landlock;
  for (const char* file : {"/etc/.", "/etc/resolv.conf", "/etc/hosts"}) {
    const ResolvedPath found = resolve_path(file);
    policy.add_rule({{found.is_directory() ? found.path : std::string(parent_of(found.path)), true}, kRead});
    if (!has_landlock) policy.add_rule({{file, true}, kRead});  // for the links on the way
  }
  run::Run confinement(policy, {.way = Way::enter, .target = {.caller = Caller{}}});
  confinement.start();
  if (!confinement.plan().process().use_seccomp)
    report(Event::about(Event::Kind::trouble, "without seccomp, the relay can make any system call"));
  if (!has_landlock && !confinement.plan().sandbox().layout.mounts.at("/").is_own())
    report(
        Event::about(Event::Kind::trouble, "without Landlock or a private root, the relay can read any of your files"));
}

class Relay {
 public:
  Relay(RelaySetup setup, size_t descriptors, Report report)
      : setup_(std::move(setup)),
        context_{reactor_, lookups_, setup_.plan, allowlist_, setup_.broker, setup_.http, std::move(report)},
        listeners_(context_, descriptors) {}

  void run() {
    for (Listener& listener : setup_.listeners) open(listener);
    for (Listener& listener : setup_.published) {
      const uint16_t port = listener.endpoint.port;
      listeners_.adopt_published(std::move(listener.socket), port, setup_.plan.publish.at(port));
    }
    std::optional<Clock::time_point> deadline;
    reactor_.on_readable(setup_.control, [&](Task::Id self) {
      Order order;
      ssize_t length = 0;
      while ((length = recv(setup_.control, &order, sizeof order, MSG_DONTWAIT)) == sizeof order) answer(order);
      if (length < 0 && errno != EAGAIN) reactor_.wake(self);  // no further event would tell of the end
      if (deadline || length != 0) return;
      allowlist_.stop_asking();
      reactor_.wake_all();
      reactor_.wake_at(self, *(deadline = Clock::now() + kTimeToFlush));
    });
    // What the program wrote just before it ended still has to go out.
    while (!deadline || (context_.unflushed > 0 && Clock::now() < *deadline)) reactor_.turn();
    if (context_.unflushed > 0)
      context_.report(Event::about(Event::Kind::trouble, "connections that still had bytes to send were reset"));
  }

 private:
  void open(Listener& listener) {
    if (listener.kind == Listener::Kind::dns_datagrams) return stub_.serve_datagrams(listener.socket.get());
    if (listener.kind == Listener::Kind::dns_stream)
      return listeners_.serve(std::move(listener.socket), [this](Fd client) { stub_.serve_stream(std::move(client)); });
    listeners_.adopt(std::move(listener.socket), listener.endpoint, listener.endpoint.address.text());
  }

  void answer(const Order& order) {
    const RelayPlan before = order.kind == Order::Kind::allow ? setup_.plan : RelayPlan();
    Event done{Event::Kind::done};
    try {
      obey(order);
    } catch (const Error& error) {
      done = Event::about(Event::Kind::done, error.what());
      if (order.kind == Order::Kind::allow) setup_.plan = before;
    }
    if (order.kind != Order::Kind::admit) {
      listeners_.close_what_is_refused();
      reactor_.wake_all();
    }
    done.order = order.number;
    context_.report(done);
  }

  void obey(const Order& order) {
    carry_out(order, setup_.plan);
    switch (order.kind) {
      case Order::Kind::admit: return admit(order.endpoint);
      case Order::Kind::allow: return listen_for(HostRule::parse(order.text));
      case Order::Kind::decline: return allowlist_.decline(HostRule::parse(order.text));
      case Order::Kind::publish: return publish(parse_publication(order.text));
      case Order::Kind::revoke:
      case Order::Kind::unpublish: return;
    }
  }

  void admit(const Endpoint& wanted) {
    const auto name = stub_.name_at(wanted.address);
    if (!name && is_synthetic(wanted.address)) return;  // a name may get it yet
    const std::string host = name.value_or(wanted.address.text());
    if (allowlist_.judge(host, wanted.port) && listeners_.has_room_for(1))
      listeners_.open(wanted.address, {wanted.port}, host);
  }

  void listen_for(const HostRule& rule) {
    stub_.listen_for(rule);
    for (const Listener& listener : listeners_for(rule))
      listeners_.open(listener.endpoint.address, {listener.endpoint.port}, listener.endpoint.address.text());
  }

  void publish(std::pair<uint16_t, uint16_t> ports) {
    for (Fd sockets[] = {receive_descriptor(setup_.control), receive_descriptor(setup_.control)}; Fd & socket : sockets)
      listeners_.adopt_published(std::move(socket), ports.first, ports.second);
  }

  RelaySetup setup_;
  Reactor reactor_;
  Lookups lookups_{reactor_};
  Allowlist allowlist_{setup_.plan};
  RelayContext context_;
  Listeners listeners_;
  Stub stub_{context_, listeners_};
};

void keep_only_own_descriptors(const RelaySetup& setup) {
  std::vector<int> own{setup.broker, setup.control, setup.http};
  for (const auto* listeners : {&setup.listeners, &setup.published}) {
    for (const Listener& listener : *listeners) own.push_back(listener.socket.get());
  }
  std::erase_if(own, [](int fd) { return fd < 0; });
  std::sort(own.begin(), own.end());
  require(child::close_all_but(own));
  for (int stream = 0; stream <= 2; ++stream) close(stream);
}

}  // namespace

void run_relay(RelaySetup setup) {
  // If the supervisor is slow to read, an event is lost rather than a connection stalled.
  const int control = setup.control;
  uint32_t lost = 0;
  const auto report = [&](Event event) {
    event.lost = lost;
    const int urgency = event.kind == Event::Kind::done ? 0 : MSG_DONTWAIT;  // for that one it is reading
    lost = send(control, &event, sizeof event, urgency | MSG_NOSIGNAL) < 0 ? lost + 1 : 0;
  };
  try {
    prctl(PR_SET_NAME, "sbx-relay");
    keep_only_own_descriptors(setup);
    const size_t descriptors = raise_descriptor_limit();
    confine_self(setup.plan.best_effort, report);
    require(prctl(PR_SET_DUMPABLE, 0), "shield the relay");
    require(prctl(PR_SET_PDEATHSIG, SIGKILL), "tie the relay to the supervisor");
    // Look-ups may still be running when it is done, so nothing is destroyed.
    (new Relay(std::move(setup), descriptors - std::min(kSpareDescriptors, descriptors / 8), report))->run();
  } catch (const std::exception& error) {
    report(Event::about(Event::Kind::trouble, text_of("the relay failed: {}", error.what())));
  }
  if (const Event last{.kind = Event::Kind::nothing, .lost = lost}; lost > 0)
    send(control, &last, sizeof last, MSG_NOSIGNAL);
  kernel::exit_process(0);
}

}  // namespace sbx::net
