#include "host/host.hpp"

#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/utsname.h>

#include "base/text.hpp"
#include "host/local.hpp"
#include "kernel/capabilities.hpp"
#include "landlock/ruleset.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

bool setting_is(const std::string& path, std::string_view value) {
  return trim(read_small_file(path).value_or("")) == value;
}

MissingFeature missing_landlock(int error) {
  if (error == EOPNOTSUPP) return {"Landlock is switched off", "add landlock to the kernel's lsm= boot parameter"};
  return {text_of("Landlock is not available ({})", error_text(error)),
          "use Linux 5.13 or later, outside any container that filters Landlock's system calls"};
}

std::pair<int, int> kernel_version() {
  utsname names{};
  uname(&names);
  std::string_view rest = names.release;
  const auto next = [&] { return static_cast<int>(parse_number(take_field(rest, ".-+"), INT32_MAX).value_or(0)); };
  return {next(), next()};
}

void read_capabilities(Host& host) {
  kernel::Capabilities own;
  require(check(own.read(), "read this process's capabilities"));
  host.capabilities = own.effective();
  host.permitted_capabilities = own.permitted();
}

}  // namespace

Host inspect_host() {
  Host host{&this_machine()};
  host.kernel = kernel_version();
  const int abi = landlock::query_abi();
  if (abi > 0) {
    host.landlock_abi = abi;
  } else {
    host.no_landlock = missing_landlock(-abi);
  }
  host.uid = static_cast<uid_t>(kernel::call(SYS_geteuid));
  host.gid = static_cast<gid_t>(kernel::call(SYS_getegid));
  host.ids_differ = host.uid != kernel::call(SYS_getuid) || host.gid != kernel::call(SYS_getgid);
  read_capabilities(host);
  return host;
}

std::optional<MissingFeature> probe_seccomp() {
  const uint32_t action = SECCOMP_RET_KILL_PROCESS;
  const long result = kernel::call(SYS_seccomp, SECCOMP_GET_ACTION_AVAIL, 0, &action);
  return result == 0 ? std::nullopt : std::optional(missing_seccomp(static_cast<int>(-result)));
}

MissingFeature missing_seccomp(int error) {
  return {text_of("seccomp is not available ({})", error_text(error)),
          "use a kernel with CONFIG_SECCOMP_FILTER, outside any emulator or container that withholds it"};
}

MissingFeature missing_namespaces(const std::string& cause, int error) {
  MissingFeature missing{text_of("namespaces are not available ({})", cause), {}};
  if (error == ENOSPC) {
    missing.remedy = "raise the user.max_*_namespaces sysctls";
  } else if (prctl(PR_GET_DUMPABLE) != 1) {
    missing.remedy = "make the caller dumpable with prctl(PR_SET_DUMPABLE, 1), which a change of ids undoes";
  } else if (apparmor_restricts_namespaces()) {
    missing.remedy = apparmor_remedy(link_target_at(AT_FDCWD, "/proc/self/exe"));
  } else if (setting_is("/proc/sys/kernel/unprivileged_userns_clone", "0")) {
    missing.remedy = "set the sysctl kernel.unprivileged_userns_clone to 1";
  } else {
    missing.remedy = "have the enclosing container or sandbox allow user namespaces and mounts";
  }
  return missing;
}

std::string apparmor_remedy(std::string_view program) {
  // A profile names its program by a pattern, in which a backslash and three octal digits stand for a byte.
  std::string pattern;
  for (const char letter : program.empty() ? "/usr/bin/sbx-launch" : program) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool is_plain = std::isalnum(byte) != 0 || std::string_view("/._-").find(letter) != std::string_view::npos;
    pattern += is_plain ? std::string(1, letter) : text_of("\\{:03o}", byte);
  }
  return text_of(
      "this host wants an AppArmor profile: as root, put `abi <abi/4.0>, profile {} flags=(unconfined) {{ userns, }}` "
      "in a new "
      "file in /etc/apparmor.d, and load that with apparmor_parser -r. It holds for all who run that file, so prefer a "
      "launcher that only root can change",
      pattern);
}

// An enclosing filter may kill for asking.
bool may_be_labelled() {
  constexpr long kGetOwnAttribute = 459;  // lsm_get_self_attr, of Linux 6.8
  constexpr int kCurrentLabel = 100;
  uint32_t room = 0;
  return prctl(PR_GET_SECCOMP) != 0 || kernel::call(kGetOwnAttribute, kCurrentLabel, nullptr, &room, 0) != -EOPNOTSUPP;
}

// The first question is much the cheaper.
bool apparmor_restricts_namespaces() {
  return may_be_labelled() && setting_is("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1");
}

}  // namespace sbx
