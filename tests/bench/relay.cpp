// The allowlist's cost at launch, its throughput and its memory. The clients are this program again.
#include <sys/resource.h>
#include <unistd.h>

#include <cstdio>
#include <thread>

#include "bench/benchmarks.hpp"
#include "net/sockets.hpp"
#include "support/listener.hpp"
#include "support/process.hpp"
#include "util/environment.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/strings.hpp"

namespace sbx::bench {
namespace {

constexpr size_t kBulk = size_t{1} << 30;
constexpr size_t kChunk = size_t{1} << 20;
constexpr int kHeld = 1000;

Fd dial(uint16_t port) {
  Fd socket(kernel::call(SYS_socket, AF_INET, SOCK_STREAM, 0));
  const std::string address = Endpoint{IpAddress::loopback_v4(), port}.socket_address();
  require(check(kernel::call(SYS_connect, socket.get(), address.data(), address.size()), "connect"));
  return socket;
}

void serve_bulk(int listener) {
  const std::string chunk(kChunk, 'x');
  for (;;) {
    const Fd client(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
    for (size_t sent = 0; sent < kBulk && send(client.get(), chunk.data(), kChunk, MSG_NOSIGNAL) > 0;) sent += kChunk;
  }
}

void greet_and_hold(int listener) {
  for (std::vector<Fd> clients;;)
    write_all(clients.emplace_back(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC)).get(), "x");
}

}  // namespace

std::string sbx_memory() {
  size_t total = 0;
  for (const std::string& pid : list_directory("/proc").value_or(std::vector<std::string>())) {
    const std::string status = read_small_file("/proc/" + pid + "/status").value_or("");
    if (!status.starts_with("Name:\tsbx") || status.find(text_of("Uid:\t{}\t", getuid())) == std::string::npos)
      continue;
    if (const size_t at = status.find("VmRSS:"); at != std::string::npos) total += std::stoul(status.substr(at + 6));
  }
  return text_of("{} kB", total);
}

int relay_client(std::string_view task, uint16_t port) {
  std::string buffer(kChunk, '\0');
  if (task == "hold") {
    std::vector<Fd> held;
    while (held.size() < kHeld) require(read(held.emplace_back(dial(port)).get(), buffer.data(), 1), "read");
    return std::printf("sbx's three processes with %d connections open: %s\n\n", kHeld, sbx_memory().c_str()) < 0 ? 1
                                                                                                                  : 0;
  }
  const Fd server = dial(port);
  size_t total = 0;
  for (ssize_t count = 0; (count = read(server.get(), buffer.data(), kChunk)) > 0;) total += static_cast<size_t>(count);
  return total == kBulk ? 0 : 1;
}

void relay(const testing::Scratch& top) {
  race("Launching /bin/true with a pid namespace", 200,
       {{"--no-network", command("sbx --pid-ns --no-network /bin/true")},
        {"--allow-host", command("sbx --pid-ns --allow-host a.test --allow-host *.b.test /bin/true")}});

  const std::string self =
      top.write("bench", read_up_to(open_path("/proc/self/exe", O_RDONLY).get(), SIZE_MAX - 1, "bench"), 0755);
  const testing::TcpListener bulk;
  const testing::TcpListener holder;
  std::thread(serve_bulk, bulk.fd.get()).detach();
  std::thread(greet_and_hold, holder.fd.get()).detach();
  const auto relayed = [&](std::string_view task, uint16_t port) {
    return text_of("sbx --allow-host localhost:{1} {2} --client {0} {1}", task, port, self);
  };
  std::vector<Contestant> contestants{{"direct loopback", command(text_of("{} --client bulk {}", self, bulk.port))},
                                      {"through sbx's relay", command(relayed("bulk", bulk.port))}};
  std::optional<testing::Process> socat;
  if (is_installed("socat")) {
    const uint16_t port = testing::TcpListener().port;
    socat.emplace(testing::Invocation{{"socat", text_of("TCP-LISTEN:{},bind=127.0.0.1,fork,reuseaddr", port),
                                       text_of("TCP:127.0.0.1:{}", bulk.port)}});
    testing::await_listener(port);
    contestants.push_back({"through socat", command(text_of("{} --client bulk {}", self, port))});
  }
  race("Receiving 1 GiB", 7, contestants);

  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  const testing::Invocation hold{{"sh", "-c", relayed("hold", holder.port)}, Environment::of_this_process().entries()};
  std::puts(testing::Process(hold).finish().out.c_str());
}

}  // namespace sbx::bench
