#include "net/stub.hpp"

#include <algorithm>

#include "net/broker.hpp"
#include "util/error.hpp"

namespace sbx::net {
namespace {

constexpr size_t kMostWildcardNames = 4096;
constexpr size_t kMostStreams = 64;
constexpr size_t kLongestQuery = 1500;
constexpr int kQueriesInATurn = 64;

// DNS over TCP: each message follows its length.
class StreamClient : public Task {
 public:
  StreamClient(Stub& stub, Reactor& reactor, Fd socket, size_t& count)
      : stub_(stub), reactor_(reactor), socket_(std::move(socket)), count_(++count) {}
  ~StreamClient() override { --count_; }

  bool advance(Id self) override {
    char buffer[kLongestQuery];
    const ssize_t length = recv(socket_.get(), buffer, sizeof buffer, 0);
    if (length <= 0) return length < 0 && errno == EAGAIN;
    reactor_.wake(self);
    for (received_.append(buffer, static_cast<size_t>(length)); received_.size() >= 2;) {
      const auto size =
          static_cast<size_t>(static_cast<uint8_t>(received_[0]) << 8 | static_cast<uint8_t>(received_[1]));
      if (received_.size() < 2 + size) return size <= kLongestQuery;
      const auto reply = stub_.answer(std::string_view(received_).substr(2, size));
      if (!reply) return false;
      const std::string framed =
          std::string{static_cast<char>(reply->size() >> 8), static_cast<char>(reply->size())} + *reply;
      if (write_all(socket_.get(), framed) != 0) return false;
      received_.erase(0, 2 + size);
    }
    return true;
  }

 private:
  Stub& stub_;
  Reactor& reactor_;
  Fd socket_;
  size_t& count_;
  std::string received_;
};

}  // namespace

std::optional<IpAddress> Stub::assign_address(const std::string& name, const Ports& ports) {
  if (const auto known = addresses_.find(name); known != addresses_.end()) return known->second;
  if (!context_.allowlist.names(name) &&
      (addresses_.size() >= kMostWildcardNames || !listeners_.has_room_for(ports.size()))) {
    context_.report(
        Event::about(Event::Kind::trouble, "the relay has reached its limit of names, and refuses new ones"));
    return std::nullopt;
  }
  IpAddress address;
  uint32_t number = assigned_;
  do address = IpAddress::from_v4(kFirstSyntheticAddress + ++number);
  while (std::any_of(context_.plan.allow.begin(), context_.plan.allow.end(),
                     [&](const HostRule& rule) { return IpAddress::parse(rule.host) == address; }));

  try {
    listeners_.open(address, ports, name);
  } catch (const Error& error) {
    context_.report(Event::about(Event::Kind::trouble, error.what()));
    return std::nullopt;
  }
  assigned_ = number;
  context_.report(Event::about(Event::Kind::assigned_address, name, {address}));
  return addresses_[name] = address;
}

void Stub::listen_for(const HostRule& rule) {
  for (const auto& [name, address] : addresses_) {
    if (rule.matches_name(name)) listeners_.open(address, context_.allowlist.ports_for(name), name);
  }
}

std::optional<std::string> Stub::name_at(const IpAddress& address) const {
  const auto found = std::ranges::find(addresses_, address, &decltype(addresses_)::value_type::second);
  return found != addresses_.end() ? std::optional(found->first) : std::nullopt;
}

std::optional<std::string> Stub::answer(std::string_view packet) {
  const auto query = parse_query(packet);
  if (!query) return std::nullopt;
  if (query->problem != DnsCode::ok) return reply_to(*query, query->problem);
  const bool wants_address = query->type == kTypeA;
  if (query->name == "localhost")
    return reply_to(*query, DnsCode::ok, wants_address ? std::optional(IpAddress::loopback_v4()) : std::nullopt);
  if (query->name && (query->type == kTypeSrv || query->type == kTypeTxt || query->type == kTypeMx)) {
    context_.report(Event::about(Event::Kind::trouble,
                                 text_of("the program asked for an SRV, TXT or MX record of {}, and under an allowlist "
                                         "names have only addresses; give it the servers' own names",
                                         *query->name)));
  }
  const Ports ports = query->name ? context_.allowlist.ports_for(*query->name) : Ports();
  if (!query->name || (ports.empty() && !context_.plan.audits)) {
    if (query->name && wants_address) {
      const bool is_denied = context_.plan.traffic.denial_of(*query->name, 443) != nullptr;
      context_.report(Event::about(is_denied ? Event::Kind::denied_host : Event::Kind::refused_name, *query->name));
    }
    return reply_to(*query, DnsCode::no_such_name);
  }
  if (!wants_address) return reply_to(*query, DnsCode::ok);
  const auto address = assign_address(*query->name, ports);
  return reply_to(*query, address ? DnsCode::ok : DnsCode::failure, address);
}

void Stub::serve_datagrams(int socket) {
  context_.reactor.on_readable(socket, [this, socket](Task::Id self) {
    for (int served = 0; served < kQueriesInATurn; ++served) {
      char packet[kLongestQuery];
      sockaddr_in from{};
      socklen_t from_length = sizeof from;
      const ssize_t length =
          recvfrom(socket, packet, sizeof packet, 0, reinterpret_cast<sockaddr*>(&from), &from_length);
      if (length < 0) return;
      const auto reply = answer({packet, static_cast<size_t>(length)});
      if (reply) sendto(socket, reply->data(), reply->size(), 0, reinterpret_cast<sockaddr*>(&from), from_length);
    }
    context_.reactor.wake(self);
  });
}

void Stub::serve_stream(Fd client) {
  if (streams_ == kMostStreams) return reset(client);
  const int fd = client.get();
  context_.reactor.watch(
      fd, context_.reactor.start(std::make_unique<StreamClient>(*this, context_.reactor, std::move(client), streams_)),
      false);
}

}  // namespace sbx::net
