#include "observe/socket_access.hpp"

#include <linux/rtnetlink.h>
#include <sys/un.h>
#include <sys/xattr.h>

#include <algorithm>

#include "util/files.hpp"
#include "util/format.hpp"
#include "util/strings.hpp"

namespace sbx::observe {

namespace {

// The kernel prints each word of an address backwards, so 127 comes last.
bool serves_loopback(std::string_view address) {
  return address.ends_with("7F") || address.find_first_not_of('0') == std::string_view::npos ||
         address == "00000000000000000000000001000000";
}

}  // namespace

Protocol protocol_of(const Call& call) {
  constexpr auto kOnSockets =
      kernel::SyscallSet::of("connect bind listen accept accept4 sendto sendmsg sendmmsg recvmsg recvmmsg setsockopt");
  constexpr std::string_view kNames[] = {"TCP", "UDP", "UNIX", "NETLINK"};  // in the order of the enumeration
  if (!kOnSockets.has(call.id)) return Protocol::other;
  char name[32] = {};
  getxattr(call.proc(text_of("fd/{}", call.number_at(0))).c_str(), "system.sockprotoname", name, sizeof name - 1);
  const auto is_it = [&](std::string_view known) { return std::string_view(name).starts_with(known); };
  return static_cast<Protocol>(std::ranges::find_if(kNames, is_it) - kNames);
}

bool lists_interfaces(const Call& call) {
  if (call.is("setsockopt")) return true;  // as ip does, and no look-up of a name
  nlmsghdr header{};
  if (call.is("sendto")) call.bytes_at(1, sizeof header).copy(reinterpret_cast<char*>(&header), sizeof header);
  return header.nlmsg_type == RTM_GETLINK || header.nlmsg_type == RTM_GETROUTE;
}

std::optional<SocketAccess> socket_access_of(const Call& call) {
  if (!kSocketCalls.has(call.id)) return std::nullopt;
  const std::string address =
      call.bytes_at(1, std::min<size_t>(static_cast<uint32_t>(call.arguments[2]), sizeof(sockaddr_un)));
  SocketAccess access{call.is("bind"), false, Endpoint::from_socket_address(address)};
  if (access.endpoint) {
    access.is_tcp = protocol_of(call) == Protocol::tcp;
    return access;
  }
  constexpr size_t kName = offsetof(sockaddr_un, sun_path);
  if (address.size() <= kName || address[0] != AF_UNIX) return std::nullopt;
  access.name = address[kName] == '\0' ? '@' + address.substr(kName + 1)
                                       : address.substr(kName, address.find('\0', kName) - kName);
  return access;
}

bool has_listener(const std::string& net_directory, uint16_t port) {
  constexpr std::string_view kListening = "0A";
  for (const char* table : {"/tcp", "/tcp6"}) {
    const std::string text = read_small_file(net_directory + table).value_or("");
    for (const std::string_view line : split(text, "\n")) {
      const auto fields = split(line, " ");
      if (fields.size() > 3 && fields[1].ends_with(text_of(":{:04X}", port)) && fields[3] == kListening &&
          serves_loopback(fields[1].substr(0, fields[1].find(':'))))
        return true;
    }
  }
  return false;
}

bool has_abstract_socket(const std::string& net_directory, const std::string& name) {
  const std::string shown = replace_all(name, kNul, "@");
  return read_small_file(net_directory + "/unix").value_or("").find(text_of(" {}\n", shown)) != std::string::npos;
}

}  // namespace sbx::observe
