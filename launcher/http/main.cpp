// sbx-http: the program that holds the secrets and judges requests. Only a supervisor starts it, and confines it.
#include <openssl/rand.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>

#include "http/keystore.hpp"
#include "http/session.hpp"
#include "plan/serialise.hpp"
#include "run/channel.hpp"
#include "util/files.hpp"

namespace sbx::http {
namespace {

using Kind = run::Message::Kind;

run::Message next_from(const run::Channel& setup) {
  auto message = setup.receive();
  if (!message) kernel::exit_process(kExitRefused);
  return std::move(*message);
}

// If the supervisor is slow to read, an event is lost rather than a request stalled.
void report(net::Event event) {
  static uint32_t lost = 0;
  event.lost = lost;
  lost = send(kEventsFd, &event, sizeof event, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? lost + 1 : 0;
}

std::string renew(const std::string& name) {
  constexpr int kMostMilliseconds = 2000;
  while (const auto late = receive_packet(kEventsFd)) {
    if (late->words.empty()) return {};
  }
  const net::Event question = net::Event::about(net::Event::Kind::stale_secret, name);
  pollfd room{kEventsFd, POLLOUT, 0};
  if (poll(&room, 1, kMostMilliseconds) <= 0 ||
      send(kEventsFd, &question, sizeof question, MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
    return {};
  const auto answer = await_packet(kEventsFd, kMostMilliseconds);
  return answer && answer->word(0) == name ? answer->word(1) : "";
}

void take_connections(Surroundings& around) {
  while (auto packet = receive_packet(kConnectionsFd)) {
    if (packet->words.empty() && packet->descriptors.empty() && is_ready(kConnectionsFd, 0)) kernel::exit_process(0);
    if (packet->descriptors.size() != 3) continue;  // for lack of descriptors; the relay sees its lifeline close
    around.reactor.start(
        std::make_unique<Session>(around, net::Handover::of(*packet), std::span<Fd, 3>(packet->descriptors)));
  }
}

[[noreturn]] void serve(const run::Channel& setup) {
  require(prctl(PR_SET_DUMPABLE, 0), "shield the secrets");
  std::signal(SIGPIPE, SIG_IGN);
  keep_freed_memory();
  must(OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, nullptr) == 1, "start OpenSSL");
  // The default generator would first have to set up every cipher.
  must(RAND_set_DRBG_type(nullptr, "HASH-DRBG", nullptr, nullptr, "SHA256") == 1, "start OpenSSL");

  const TrafficRules rules = deserialise_order(next_from(setup).payload).first.network.traffic;
  std::optional<Authority> authority;
  if (rules.opens_any()) authority.emplace(rules.hosts());
  const Words words = words_in(next_from(setup).payload);
  std::vector<SecretValue> secrets;
  for (size_t at = 0; at + kWordsPerSecret <= words.size(); at += kWordsPerSecret)
    secrets.push_back({words[at], words[at + 1], words[at + 2], words[at + 3]});
  run::Message trusted = next_from(setup);
  std::vector<std::string> stores(static_cast<size_t>(trusted.value));
  for (std::string& store : stores) store = next_from(setup).payload;
  if (authority) setup.send({Kind::started, 0, authority->pem()});
  for (std::string& store : stores)
    setup.send({Kind::started, 0, keystore_with(std::exchange(store, {}), authority.value().certificate())});

  net::Reactor reactor;
  Tls tls(authority ? &*authority : nullptr, std::move(trusted.payload));
  Vault vault(rules, std::move(secrets), renew);
  Surroundings around{reactor, rules, tls, vault, report};
  reactor.on_readable(kConnectionsFd, [&](net::Task::Id /*self*/) { take_connections(around); });
  for (;;) reactor.turn();
}

}  // namespace
}  // namespace sbx::http

int main() {
  using namespace sbx;
  const run::Channel setup{Fd(http::kSetupFd)};
  if (fcntl(http::kConnectionsFd, F_GETFD) < 0) {
    write_all(STDERR_FILENO, "sbx-http: it has its libraries, and is for sbx-launch to start\n");
    return kExitRefused;
  }
  try {
    http::serve(setup);
  } catch (const std::exception& error) {
    setup.send(run::Message::of(Error(error.what())));
    http::report(
        net::Event::about(net::Event::Kind::trouble, text_of("{} has failed: {}", http::kProgramName, error.what())));
  }
  return kExitRefused;
}
