#include "observe/socket_access.hpp"

#include <sys/un.h>
#include <sys/xattr.h>

#include "util/files.hpp"
#include "util/format.hpp"
#include "util/strings.hpp"

namespace sbx::observe {

std::optional<SocketAccess> socket_access_of(const Call& call) {
  if (!kSocketCalls.has(call.id)) return std::nullopt;
  const std::string address =
      call.bytes_at(1, std::min<size_t>(static_cast<uint32_t>(call.arguments[2]), sizeof(sockaddr_un)));
  SocketAccess access{call.is("bind"), false, Endpoint::from_socket_address(address)};
  if (access.endpoint) {
    char protocol[32] = {};
    getxattr(call.proc(text_of("fd/{}", call.number_at(0))).c_str(), "system.sockprotoname", protocol,
             sizeof protocol - 1);
    access.is_tcp = std::string_view(protocol).starts_with("TCP");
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
      if (fields.size() > 3 && fields[1].ends_with(text_of(":{:04X}", port)) && fields[3] == kListening) return true;
    }
  }
  return false;
}

}  // namespace sbx::observe
