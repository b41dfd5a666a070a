#include "net/broker.hpp"

#include <linux/rtnetlink.h>

#include <algorithm>
#include <cstring>

#include "util/passing.hpp"

namespace sbx::net {
namespace {

constexpr int kLoopbackIndex = 1;

class Netlink {
 public:
  // On the loopback interface, a whole subnet becomes local. It also makes getaddrinfo believe in IPv4.
  long add_subnet(const IpAddress& first, uint8_t bits) {
    begin(RTM_NEWADDR, ifaddrmsg{AF_INET, bits, 0, RT_SCOPE_UNIVERSE, kLoopbackIndex});
    add_address(IFA_LOCAL, first);
    return send();
  }

  // Unlike a new IPv6 address, a route works at once.
  long make_local(const IpAddress& address) {
    begin(RTM_NEWROUTE, rtmsg{static_cast<uint8_t>(address.family()), static_cast<uint8_t>(address.is_v4() ? 32 : 128),
                              0, 0, RT_TABLE_LOCAL, RTPROT_STATIC, RT_SCOPE_HOST, RTN_LOCAL, 0});
    add_address(RTA_DST, address);
    add_attribute(RTA_OIF, &kLoopbackIndex, sizeof kLoopbackIndex);
    const long result = send();
    return result == -EEXIST ? 0 : result;
  }

 private:
  void append(const void* bytes, size_t length) { message_.append(static_cast<const char*>(bytes), length); }

  template <typename Body>
  void begin(uint16_t type, const Body& body) {
    const nlmsghdr header{0, type, NLM_F_REQUEST | NLM_F_ACK | NLM_F_CREATE, 0, 0};
    message_.clear();
    append(&header, sizeof header);
    append(&body, sizeof body);
  }

  void add_attribute(uint16_t type, const void* value, size_t length) {
    const rtattr header{static_cast<uint16_t>(RTA_LENGTH(length)), type};
    append(&header, sizeof header);
    append(value, length);
  }

  void add_address(uint16_t type, const IpAddress& address) {
    const size_t length = address.is_v4() ? 4 : 16;
    add_attribute(type, address.bytes.end() - length, length);
  }

  long send() {
    const auto length = static_cast<uint32_t>(message_.size());
    std::memcpy(message_.data(), &length, sizeof length);
    int reply[64] = {};
    long result = socket_.valid() ? write_all(socket_.get(), message_) : socket_.get();
    if (result >= 0) result = kernel::call(SYS_read, socket_.get(), &reply[0], sizeof reply);
    return result < 0 ? result : reply[sizeof(nlmsghdr) / sizeof(int)];
  }

  Fd socket_{kernel::call(SYS_socket, AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE)};
  std::string message_;
};

Fd request(int broker, const Endpoint& endpoint) {
  return send(broker, &endpoint, sizeof endpoint, MSG_NOSIGNAL) < 0 ? Fd(-errno) : receive_descriptor(broker);
}

}  // namespace

std::vector<Listener> listeners_for(const RelayPlan& plan) {
  std::vector<Listener> listeners;
  if (!plan.answers_names) return listeners;
  listeners.push_back({Listener::Kind::dns_datagrams, {IpAddress::loopback_v4(), kDnsPort}});
  listeners.push_back({Listener::Kind::dns_stream, {IpAddress::loopback_v4(), kDnsPort}});
  std::set<Endpoint> endpoints;
  for (const HostRule& rule : plan.allow) {
    for (const Listener& listener : listeners_for(rule)) endpoints.insert(listener.endpoint);
  }
  for (const Endpoint& endpoint : endpoints) listeners.push_back({Listener::Kind::destination, endpoint});
  return listeners;
}

std::vector<Listener> listeners_for(const HostRule& rule) {
  std::vector<IpAddress> addresses;
  if (rule.kind == HostRule::Kind::address) addresses = {IpAddress::parse(rule.host).value()};
  if (rule.kind == HostRule::Kind::localhost) addresses = {IpAddress::loopback_v4(), IpAddress::loopback_v6()};
  std::vector<Listener> listeners;
  for (const IpAddress& address : addresses) {
    for (const uint16_t port : rule.ports()) listeners.push_back({Listener::Kind::destination, {address, port}});
  }
  return listeners;
}

Status open_listeners(const RelayPlan& plan, int broker) {
  if (!plan.answers_names) return {};
  Netlink netlink;
  SBX_TRY(check(netlink.add_subnet(IpAddress::from_v4(kFirstSyntheticAddress), kSyntheticPrefixBits),
                "add the relay's addresses"));
  for (const Listener& listener : listeners_for(plan)) {
    const IpAddress& address = listener.endpoint.address;
    if (!address.is_loopback()) SBX_TRY(check(netlink.make_local(address), "route an allowed address to the relay"));
    const Fd socket =
        listen_at(listener.endpoint, listener.kind == Listener::Kind::dns_datagrams ? SOCK_DGRAM : SOCK_STREAM);
    if (address != IpAddress::loopback_v6()) SBX_TRY(check(socket.get(), "listen for the relay"));
    SBX_TRY(check(send_descriptor(broker, socket.get()), "hand a listener to the relay"));
  }
  return {};
}

// Port 0 asks for a socket to connect with.
bool answer_request(int broker) {
  Endpoint wanted;
  if (recv(broker, &wanted, sizeof wanted, 0) != sizeof wanted) return false;
  const bool is_local = wanted.address.is_loopback() || is_synthetic(wanted.address);
  const long routed = wanted.port == 0 || is_local ? 0 : Netlink().make_local(wanted.address);
  const Fd socket = routed < 0         ? Fd(routed)
                    : wanted.port == 0 ? make_socket(wanted.address.family())
                                       : listen_at(wanted);
  return send_descriptor(broker, socket.get()) >= 0;
}

Fd request_listener(int broker, const Endpoint& endpoint) { return request(broker, endpoint); }

Fd request_socket(int broker, const IpAddress& to_reach) { return request(broker, {to_reach, 0}); }

}  // namespace sbx::net
