// The host's own formats, and any text on its way to a terminal.
#include "base/text.hpp"
#include "fuzz/target.hpp"
#include "host/cgroups.hpp"
#include "host/loader_cache.hpp"
#include "host/mount_table.hpp"
#include "host/proxy.hpp"
#include "net/lookups.hpp"
#include "support/fake_machine.hpp"
#include "util/quoting.hpp"
#include "util/strings.hpp"

namespace sbx::fuzz {
namespace {

void look_for_cgroup(std::string_view membership) {
  testing::FakeMachine machine;
  machine.mounts[std::string(kCgroupRoot)] = "cgroup2";
  machine.add_file("/proc/self/cgroup", std::string(membership));
  machine.add_socket("/run/dbus/system_bus_socket");
  for (const char* cgroup : {"", "/a.slice/b.scope", "/a.slice/c.service"})
    machine.add_file(text_of("{}{}/cgroup.controllers", kCgroupRoot, cgroup), std::string(membership));
  const auto own = own_cgroup(machine);
  expect(!own || is_within(*own, kCgroupRoot), "a cgroup lies in the hierarchy");
  const CgroupPlace place = find_cgroup_place({.machine = &machine});
  expect(place.missing || own, "nobody makes a cgroup without knowing its own");
}

}  // namespace

void feed(std::string_view input) {
  look_for_cgroup(input);
  look_up_in_loader_cache(input, "libc.so.6");
  parse_mount_table(input);
  net::find_in_hosts_file(input, "a.test");
  for (const std::string& safe : {printable(input), shell_word(input), systemd_word(input)})
    expect(printable(safe) == safe && is_utf8(safe), "escaped text is safe for a terminal");

  Environment environment;
  environment.set("HTTPS_PROXY", take_field(input, "\n"));
  environment.set("NO_PROXY", input);
  const Proxies proxies = proxies_in(environment);
  for (const char* target : {"a.test", "192.0.2.1", "2001:db8::1"}) {
    const Proxy* const proxy = proxies.serving(target, 443);
    expect(proxy == nullptr || (proxy->port != 0 && !proxy->host.empty()), "a proxy has a host and a port");
  }
}

}  // namespace sbx::fuzz
