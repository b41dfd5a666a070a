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

namespace sbx::net {
namespace {

constexpr size_t kMostConnections = 4096;
constexpr size_t kSpareDescriptors = 400;  // for look-ups and name server clients
constexpr std::chrono::seconds kTimeToFlush{5};
constexpr int kAcceptsInATurn = 64;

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
  policy.add_promises(parse_promises("stdio rpath inet dns thread recvfd"));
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
        context_{reactor_, lookups_, setup_.plan, setup_.broker, std::move(report)},
        most_connections_(std::min(kMostConnections, descriptors / 4)),
        stub_(setup_.plan, context_, descriptors / 4,
              [this](Fd listener, Destination to) { carry(std::move(listener), std::move(to)); }) {}

  void run() {
    for (Listener& listener : setup_.listeners) open(listener);
    for (Listener& listener : setup_.published)
      carry(std::move(listener.socket), {Destination::Kind::sandbox_loopback, {}, listener.endpoint.port});
    std::optional<Clock::time_point> deadline;
    reactor_.on_readable(setup_.control, [&](Task::Id self) {
      Endpoint wanted;
      ssize_t length = 0;
      while ((length = recv(setup_.control, &wanted, sizeof wanted, MSG_DONTWAIT)) == sizeof wanted) admit(wanted);
      if (deadline || length != 0) return;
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
      return accept_on(std::move(listener.socket), [this](Fd client) { stub_.serve_stream(std::move(client)); });
    carry(std::move(listener.socket),
          {listener.kind == Listener::Kind::localhost ? Destination::Kind::host_loopback : Destination::Kind::written,
           listener.endpoint.address.text(), listener.endpoint.port});
  }

  void admit(const Endpoint& wanted) {
    const auto kind = wanted.address.is_loopback() ? Destination::Kind::host_loopback : Destination::Kind::written;
    if (setup_.plan.audits) {
      carry(request_listener(setup_.broker, wanted),
            {kind, stub_.name_at(wanted.address).value_or(wanted.address.text()), wanted.port});
    }
    context_.report({Event::Kind::admitted});
  }

  void carry(Fd listener, Destination destination) {
    accept_on(std::move(listener), [this, destination = std::move(destination)](Fd client) {
      if (context_.connections < most_connections_) {
        reactor_.start(std::make_unique<Connection>(context_, std::move(client), destination));
        return;
      }
      context_.report(Event::about(Event::Kind::trouble,
                                   text_of("the relay has reached its limit of {} connections", most_connections_)));
      reset(client);
    });
  }

  void accept_on(Fd listener, std::function<void(Fd)> take) {
    if (!listener.valid()) return;
    const int fd = listeners_.emplace_back(std::move(listener)).get();
    reactor_.on_readable(fd, [this, fd, take = std::move(take)](Task::Id self) {
      for (int taken = 0; taken < kAcceptsInATurn; ++taken) {
        Fd client(kernel::call(SYS_accept4, fd, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
        if (client.error() == EAGAIN) return;
        if (!client.valid()) return reactor_.wake_at(self, Clock::now() + std::chrono::milliseconds(100));
        take(std::move(client));
      }
      reactor_.wake(self);
    });
  }

  RelaySetup setup_;
  Reactor reactor_;
  Lookups lookups_{reactor_};
  RelayContext context_;
  size_t most_connections_;
  Stub stub_;
  std::vector<Fd> listeners_;
};

void keep_only_own_descriptors(const RelaySetup& setup) {
  std::vector<int> own{setup.broker, setup.control};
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
    lost = send(control, &event, sizeof event, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? lost + 1 : 0;
  };
  try {
    prctl(PR_SET_NAME, "sbx-relay");
    keep_only_own_descriptors(setup);
    const size_t descriptors = raise_descriptor_limit();
    confine_self(setup.plan.best_effort, report);
    require(prctl(PR_SET_DUMPABLE, 0), "shield the relay");
    require(prctl(PR_SET_PDEATHSIG, SIGKILL), "tie the relay to the supervisor");
    // Look-ups may still be running when it is done, so nothing is destroyed.
    (new Relay(std::move(setup), descriptors - std::min(kSpareDescriptors, descriptors / 2), report))->run();
  } catch (const std::exception& error) {
    report(Event::about(Event::Kind::trouble, text_of("the relay failed: {}", error.what())));
  }
  if (const Event last{.kind = Event::Kind::nothing, .lost = lost}; lost > 0)
    send(control, &last, sizeof last, MSG_NOSIGNAL);
  kernel::exit_process(0);
}

}  // namespace sbx::net
