#include "http/service.hpp"

#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "host/injector.hpp"
#include "host/local.hpp"
#include "http/secret_values.hpp"
#include "http/trust_stores.hpp"
#include "plan/serialise.hpp"
#include "policy/words.hpp"
#include "util/files.hpp"
#include "util/packet.hpp"

namespace sbx::http {
namespace {

using Kind = run::Message::Kind;

// It runs outside the sandbox's limits, and the sandbox decides how much it has to hold.
constexpr uint64_t kMostMemory = uint64_t{2} << 30;

std::string require_program() {
  if (auto path = find_own_program(kProgramName)) return std::move(*path);
  throw Error(text_of("secrets and rules for HTTP and pushes need the program {}, which is not beside this sbx-launch; "
                      "install the whole of sbx, built with OpenSSL and Boost",
                      kProgramName),
              Error::Cause::unenforceable);
}

}  // namespace

HttpService::HttpService(net::RelayService& relay) : relay_(relay) {
  relay.hand_connections_to([this] { return start_for_relay(); });
}

std::vector<Error> HttpService::faulty_inputs(const Policy& policy) const {
  std::vector<Error> faults;
  for (const auto& [name, secret] : policy.network.traffic.secrets) {
    try {
      read_secret(name, policy, {.environment = Environment::of_this_process()});
    } catch (const Error& error) {
      faults.push_back(error);
    }
  }
  return faults;
}

void HttpService::prepare(const Policy& policy, Target& target, const run::Warn& warn) {
  policy_ = &policy;
  warn_ = warn;
  const TrafficRules& traffic = policy.network.traffic;
  const bool opens = policy.network.mode == NetworkMode::allow && traffic.opens_any();
  if (opens) require_program();
  if (target.purpose == Purpose::rehearsal) return;
  if (!opens && policy.network.mode == NetworkMode::allow && !traffic.deny.empty() && !find_own_program(kProgramName))
    warn(text_of("without {}, a denied host can still be reached by dialling another name for its address",
                 kProgramName));

  if (opens) start();  // it gets ready meanwhile
  const std::vector<SecretValue> secrets = take_secrets(policy, target);
  for (const SecretValue& secret : secrets) {
    if (secret.value.size() < kShortestToLookFor)
      warn(
          text_of("the secret {} is too short to be told from other text, so sbx does not look for it in other "
                  "variables, the command line or answers",
                  secret.name));
  }
  for (const auto& [name, secret] : traffic.secrets)
    real_files_[name] = secret.file.empty() ? "" : resolve_path(secret.file).path;
  if (!opens) return;
  keep_freed_memory();
  Trust& trust = target.trust.emplace(find_trust(policy, target.environment));
  instruct(secrets, trust);
  take_authority(trust);
  setup_ = {};
}

// It reads what the sandbox and the servers send, so it gets no file, no network of its own and no environment.
void HttpService::start() {
  confinement_ = {};
  confinement_.add_promises(parse_promises("stdio recvfd"));
  rlimit files{};
  require(getrlimit(RLIMIT_NOFILE, &files), "read the descriptor limit");
  confinement_.limits[Limit::open_files] = files.rlim_max;  // it needs three for each connection
  confinement_.limits[Limit::address_space] = kMostMemory;
  confinement_.best_effort = policy_->best_effort;
  if (!inspect_host().no_landlock) confinement_.paths.emplace();
  run::Channel its_setup;
  Fd its_events;
  Fd its_connections;
  std::tie(setup_, its_setup) = run::Channel::make_pair();
  std::tie(events_, its_events) = make_socket_pair(SOCK_SEQPACKET);
  std::tie(connections_, its_connections) = make_socket_pair(SOCK_SEQPACKET);
  const Fd null = open_path("/dev/null", O_RDWR);
  std::vector<Redirection> descriptors{
      {its_setup.fd(), kSetupFd}, {its_events.get(), kEventsFd}, {its_connections.get(), kConnectionsFd}};
  for (int stream = 0; stream <= 2; ++stream) descriptors.push_back({null.get(), stream});
  program_.emplace(confinement_, run::Options{.way = Way::spawn,
                                              .target = {.command = {require_program()},
                                                         .directory = "/",
                                                         .descriptors = std::move(descriptors),
                                                         .has_own_session = true}});
  program_->start();
  Policy rules;
  rules.network = policy_->network;
  setup_.send({Kind::start, 0, serialise(rules, {})});
}

void HttpService::instruct(const std::vector<SecretValue>& secrets, const Trust& trust) const {
  Words words;
  for (const SecretValue& secret : secrets)
    words.insert(words.end(), {secret.name, secret.placeholder, secret.value, secret.stamp});
  setup_.send({Kind::start, 0, bytes_of_words(words)});
  setup_.send({Kind::start, static_cast<int>(trust.other_stores.size()), trust.bundle});
  for (const auto& [path, content] : trust.other_stores) setup_.send({Kind::start, 0, content});
}

void HttpService::take_authority(Trust& trust) const {
  const auto next = [this] {
    auto message = setup_.receive();
    if (!message)
      throw Error(text_of("{} did not start; run it by hand to see whether it lacks a library", require_program()),
                  Error::Cause::system);
    if (message->kind == Kind::error)
      throw Error(text_of("{}: {}", kProgramName, message->as_error().what()), Error::Cause::system);
    return std::move(message->payload);
  };
  const std::string certificate = next();
  trust.bundle += certificate;
  trust.additions += certificate;
  for (auto& [path, content] : trust.other_stores) {
    if ((content = next()).empty())
      warn_(text_of("{} is no trust store that sbx can read, so that Java will not trust the hosts that have rules",
                    path));
  }
  std::erase_if(trust.other_stores, [](const auto& store) { return store.second.empty(); });
}

bool HttpService::open(const Plan& plan) {
  plan_ = &plan.sandbox();
  return plan_->relay && plan_->relay->answers_names;
}

Fd HttpService::start_for_relay() {
  if (plan_ == nullptr || !plan_->relay) return {};
  const RelayPlan& rules = *plan_->relay;
  const bool is_of_use = !rules.traffic.deny.empty() || rules.proxies.plain || rules.proxies.others;
  if (!program_ && is_of_use && find_own_program(kProgramName)) {
    try {
      start();
    } catch (const Error&) {
      program_.reset();
      events_ = {};
      throw;
    }
    instruct({}, {});
    setup_ = {};
  }
  return std::move(connections_);
}

void HttpService::serve() {
  net::Event event;
  const ssize_t length = recv(events_.get(), &event, sizeof event, MSG_DONTWAIT);
  if (length < 0 && errno == EAGAIN) return;
  if (length != sizeof event) {
    events_ = {};
    if (has_ended_) return;
    event = net::Event::about(net::Event::Kind::trouble,
                              text_of("{} has ended, so the connections that it has to judge fail", kProgramName));
  }
  event.text[sizeof event.text - 1] = '\0';
  event.kind == net::Event::Kind::stale_secret ? renew(event.text) : relay_.handle(event);
}

// Where the sandbox may make entries, only the very path that was hidden is read, and through no link.
void HttpService::renew(const std::string& name) {
  const auto real = real_files_.find(name);
  std::string value;
  try {
    if (real == real_files_.end() || real->second.empty())
      fail("{} has asked for a secret that has no file", kProgramName);
    const bool is_within_reach = plan_->secrets_within_reach.contains(name);
    value = read_secrets_file(name, is_within_reach ? real->second : policy_->network.traffic.secrets.at(name).file,
                              !is_within_reach);
  } catch (const Error& error) {
    relay_.handle(net::Event::about(net::Event::Kind::trouble, error.what()));
  }
  send_packet(events_.get(), {name, value});
}

// The relay has ended by now, and with it all connections.
void HttpService::finish(run::Outcome& /*outcome*/) {
  constexpr int kMostEvents = 10'000;
  has_ended_ = true;
  for (int taken = 0; taken < kMostEvents && is_ready(events_.get(), POLLIN); ++taken) serve();
  events_ = {};
  program_.reset();
}

}  // namespace sbx::http
