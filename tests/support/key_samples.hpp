// For each key of a policy, a use of it and a way to see from inside that it is in force.
#pragma once

#include <string>
#include <string_view>

#include "util/format.hpp"

namespace sbx::testing {

enum class Wants : uint8_t { nothing, root, ordinary_user, landlock_4, landlock_9 };

struct KeySample {
  std::string_view key;
  std::string_view variant;     // tells samples of one key apart
  std::string_view value;       // JSON
  std::string_view witness;     // a shell command that succeeds only if the key is in force
  std::string_view refused_by;  // the ways that do not offer it
  std::string_view base = {};   // other members, without which the key means nothing
  Wants wants = Wants::nothing;

  std::string name() const { return text_of("{}{}{}", key, variant.empty() ? "" : "_", variant); }
  bool is_refused_by(std::string_view way) const { return refused_by.find(way) != std::string_view::npos; }

  std::string policy() const { return text_of(R"({{{}{}"{}": {}}})", base, base.empty() ? "" : ", ", key, value); }

  // Two statuses that nothing else gives.
  static constexpr int kInForce = 42;
  static constexpr int kIgnored = 43;
  std::string script() const { return text_of("if {}; then exit {}; fi; exit {}", witness, kInForce, kIgnored); }
};

// The witnesses expect what this makes, and the variables that KeyWalk sets.
inline constexpr const char* kKeySampleFiles =
    "mkdir -p .git sub ../tmp; printf 'a=1\\ntoken=2\\n' >settings; touch .git/HEAD .git/config ../tmp/marker "
    "../home/marker; "
    "echo '{\"deny_promises\": \"inet dns\"}' >base.json";

// These say nothing about what a program may do.
inline constexpr std::string_view kKeysWithoutEffect[] = {"version",     "$schema",   "description",
                                                          "best_effort", "container", "expect"};

inline constexpr KeySample kKeySamples[] = {
    {"extends", "", R"("./base.json")", R"sh([ "$(probe socket)" = EPERM ])sh", ""},
    {"promises", "", R"("stdio rpath wpath proc exec prot_exec")", R"sh([ "$(probe socket)" = EPERM ])sh", ""},
    {"deny_promises", "", R"("inet dns")", R"sh([ "$(probe socket)" = EPERM ])sh", ""},
    {"syscalls", "", R"({"deny": "socket"})", R"sh([ "$(probe socket)" = EPERM ])sh", ""},
    {"penalty", "", R"("kill")", "ulimit -c 0; probe lock note; [ $? = 159 ]", "", R"("deny_promises": "flock")"},
    {"system", "", "true", R"sh(case $(sh -c 'echo ran <$KEY' 2>&1) in *"$KEY"*) ;; *) false; esac)sh", ""},
    {"notify_socket", "", "true", R"sh([ "$(probe unix $NOTIFY_SOCKET)" = ok ])sh", "container",
     R"("system": true, "paths": {"${PREFIX}": "rx"})", Wants::landlock_9},
    {"paths", "", R"({".": "r"})", "read line <note", "", R"("system": true)"},
    {"project", "", R"(".")", R"sh([ "$(probe write .git/config)" = EROFS ])sh", "enter env trial"},
    {"hide", "", R"("note")", R"sh([ -d sub ] && [ -z "$(cat note)" ])sh", "env"},
    {"find_repository", "", "true", "[ -d ../.git ]", "enter env trial",
     R"("project": "sub", "cwd": "sub", "system": true, "private_root": true)"},
    {"git_config", "", R"("private")", "echo >>.git/config", "enter env trial container",
     R"("project": ".", "system": true, "private_root": true)"},
    {"filter", "", R"({"settings": {"format": "ini", "drop": "token"}})", R"sh([ "$(cat settings)" = a=1 ])sh",
     "env container"},
    {"share", "", R"({"~/marker": "none"})", "[ ! -f ~/marker ]", "env"},
    {"follow", "", R"({"variables": "KEY"})", "[ -n \"$(cat $KEY)\" ]", "env container", R"("system": true)"},
    {"readonly_root", "", "true", R"sh([ "$(probe write note)" = EROFS ])sh", "env"},
    {"writable", "", R"(".")", "echo >>note", "", R"("system": true)"},
    {"private_tmp", "", "true", "[ ! -e $TOP/tmp/marker ]", "env"},
    {"private_root", "", "true", "[ ! -e $KEY ]", "env", R"("system": true)"},
    {"private_dev", "", "true", R"sh([ "$(stat -c %d /dev)" -ne $OUTER_DEV ])sh", "env"},
    {"pid_namespace", "", "true", "[ -e /proc/self ] && [ ! -e /proc/$OUTER_PID ]", "enter env"},
    {"home", "empty", R"("empty")", "[ -d ~ ] && [ ! -e ~/marker ]", "env"},
    {"home", "overlay", R"("overlay")", R"sh([ "$(stat -fc %t ~)" = 794c7630 ])sh", "enter env container"},
    {"overlays", "discard", R"({".": "discard"})", R"sh([ "$(stat -fc %t .)" = 794c7630 ])sh", "env container"},
    {"overlays", "keep", R"({".": "keep"})", R"sh([ "$(stat -fc %t .)" = 794c7630 ])sh", "enter env container"},
    {"snapshot", "", "true", R"sh([ "$(probe list ~/.local/state/sbx/history)" = EACCES ])sh",
     "enter env trial container"},
    {"network", "none", R"("none")", R"sh([ "$(stat -Lc %i /proc/self/ns/net)" -ne $OUTER_NET ])sh", "env"},
    {"network", "allow", R"({"allow": "a.test"})",
     R"sh([ "$(probe tcp 53)" = ok ] && grep -qx 'nameserver 127.0.0.1' /etc/resolv.conf)sh",
     "enter env trial container"},
    {"network",
     "ports",
     R"({"connect_ports": 2})",
     R"sh([ "$(probe tcp $PORT)" = EACCES ])sh",
     "",
     {},
     Wants::landlock_4},
    {"network", "http", R"({"http": "GET a.test/"})", R"sh([ -f "$SSL_CERT_FILE" ])sh", "enter env trial container"},
    {"secrets", "", R"({"KEY": {"hosts": "a.test"}})", R"sh([ -n "$KEY" ] && [ ! -e "$KEY" ])sh",
     "enter env trial container"},
    {"cwd", "", R"("sub")", R"sh([ "$(pwd -P)" = $TOP/work/sub ])sh", "env"},
    {"env", "", R"({"set": {"MARK": "set"}})", R"sh([ "$MARK" = set ])sh", "enter env"},
    {"uid", "", "4242", R"sh([ "$(id -u)" = 4242 ])sh", "env", {}, Wants::root},
    {"gid", "", "4242", R"sh([ "$(id -g)" = 4242 ])sh", "env", {}, Wants::root},
    {"capabilities", "", R"("chown")", "grep -q '^CapEff:.0*1$' /proc/self/status", "env", {}, Wants::root},
    {"limits", "files", R"({"open_files": 77})", R"sh([ "$(ulimit -n)" = 77 ])sh", "env"},
    {"limits",
     "processes",
     R"({"processes": 77})",
     "grep -q '^Max processes  *7[78] ' /proc/self/limits",
     "env container",
     {},
     Wants::ordinary_user},
    {"limits", "timeout", R"({"timeout": 0.5})", "sleep 2; false", "enter env trial"},
    {"limits", "stack", R"({"stack": "7M"})", R"sh([ "$(ulimit -s)" = 7168 ])sh", "env"},
    {"limits", "tmp_size", R"({"tmp_size": "1M"})", "! head -c 2M /dev/zero 2>&- >/tmp/f", "env container",
     R"("private_tmp": true)"},
    {"limits", "cpu_fraction", R"({"cpu_seconds": 0.1})", "! hog spin 0.9", "enter env trial"},
    {"keep_fds", "", "7", "true <&7", "container"},
    {"serving", "", R"({"syscalls": {"deny": "socket"}})", R"sh([ "$(acceptor accept show 3<&-)" = 000 ])sh",
     "enter container"},
    {"backend", "", R"("container")", "[ -e /.sbx-launch ]", "command spawn enter env trial"},
};

}  // namespace sbx::testing
