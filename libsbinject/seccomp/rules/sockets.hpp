#pragma once

#include <linux/netlink.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <cerrno>

#include "seccomp/rules/builder.hpp"

namespace sbx::seccomp::rules {

inline constexpr uint32_t kSocketTypeMask = 0xf;

// The two families differ in one bit, so one test covers both.
inline constexpr ArgTest kInternet = arg(0).masked(~uint32_t{AF_INET ^ AF_INET6}, AF_INET);
inline constexpr ArgTest kLocal = arg(0).is(AF_UNIX);
inline constexpr ArgTest kStream = arg(1).masked(kSocketTypeMask, SOCK_STREAM);
inline constexpr ArgTest kDatagram = arg(1).masked(kSocketTypeMask, SOCK_DGRAM);

constexpr void add_making_sockets(Builder& table) {
  // Protocols are named because others, such as MPTCP, SCTP and ICMP, escape Landlock's port rules.
  for (const uint32_t protocol : std::array<uint32_t, 2>{IPPROTO_IP, IPPROTO_TCP}) {
    table.allow(when(inet), "socket", {kInternet, kStream, arg(2).is(protocol)});
    // `unix` brings listen(), which would give an unbound TCP socket a port behind Landlock's back.
    table.allow(when(dns).and_also(tcp_by_landlock).unless(inet, unix_sockets), "socket",
                {kInternet, kStream, arg(2).is(protocol)});
  }
  for (const uint32_t protocol : std::array<uint32_t, 2>{IPPROTO_IP, IPPROTO_UDP}) {
    table.allow(when(inet, dns), "socket", {kInternet, kDatagram, arg(2).is(protocol)});
  }
  table.fail(when(inet), "socket", EPROTONOSUPPORT, {kInternet, kStream});  // Go tries MPTCP first
  table.fail(when(dns), "socket", EACCES, {kInternet, kStream});            // a resolver's retry over TCP

  table.allow(when(unix_sockets), "socket socketpair", {kLocal});
  table.allow(when(route), "socket", {arg(0).is(AF_NETLINK), arg(2).is(NETLINK_ROUTE)});
  table.fail(kAlways, "socket", EPERM, {kLocal});                        // libc asks nscd for every user name
  table.fail(kAlways, "socket", EAFNOSUPPORT, {arg(0).is(AF_NETLINK)});  // getaddrinfo lists the interfaces

  // One of a datagram pair can be aimed at any socket on the host, given a call that takes an address.
  table.allow(when(stdio).unless(inet, dns, sendfd, route), "socketpair", {kLocal});
  table.allow(when(inet, dns, sendfd, route).and_also(stdio), "socketpair", {kLocal, kStream});
  table.allow(when(inet, dns, sendfd, route).and_also(stdio), "socketpair",
              {kLocal, arg(1).masked(kSocketTypeMask, SOCK_SEQPACKET)});
}

constexpr void add_using_sockets(Builder& table) {
  table.allow(when(inet, unix_sockets, dns), "connect bind sendto");
  table.allow(when(inet, unix_sockets), "listen accept accept4");
  // Too short for an Internet address, so an inherited socket cannot be aimed at the network.
  table.allow(when(route), "bind", {arg(2).is(sizeof(sockaddr_nl))});
  table.allow(when(route), "sendto", {arg(5).is(sizeof(sockaddr_nl))});
  table.allow(when(route), "setsockopt", {arg(1).is(SOL_NETLINK)});
  table.allow(when(stdio), "sendto", {arg(4).is_null()});
  table.allow(when(stdio), "recvfrom shutdown getsockname getpeername getsockopt");
  table.allow(when(inet, unix_sockets, dns), "setsockopt");
  table.allow(when(stdio), "setsockopt", {arg(1).is(SOL_SOCKET)});  // buffer sizes of a pair
  table.allow_values(when(inet), "ioctl", arg(1),
                     {SIOCATMARK, SIOCGIFNAME, SIOCGIFCONF, SIOCGIFFLAGS, SIOCGIFADDR, SIOCGIFBRDADDR, SIOCGIFNETMASK,
                      SIOCGIFMTU, SIOCGIFHWADDR, SIOCGIFINDEX});

  table.allow(when(sendfd), "sendmsg");
  table.allow(when(recvfd), "recvmmsg");
  // glibc's resolver sends, and musl's receives, with these alone. So does glibc's list of interfaces.
  table.allow(when(sendfd, dns), "sendmmsg");
  table.allow(when(recvfd, dns, route), "recvmsg");
}

}  // namespace sbx::seccomp::rules
