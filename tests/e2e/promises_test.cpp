#include "support/end_to_end.hpp"
#include "support/listener.hpp"
#include "support/terminal.hpp"

namespace sbx::testing {
namespace {

using Promises = EndToEnd;

TEST_F(Promises, EachOneDecidesItsOperations) {
  REQUIRE(landlock());
  // EACCES is for what Landlock judges by path, and for executable memory.
  const struct {
    const char* others;
    const char* promise;
    const char* operation;
    const char* error = "EPERM";
  } cases[] = {
      {"", "rpath", "read note"},
      {"", "rpath", "list ."},
      {"rpath", "wpath", "write note", "EACCES"},
      {"rpath", "wpath", "chmod note"},
      {"rpath wpath", "cpath", "create made", "EACCES"},
      {"rpath wpath", "cpath", "rename made moved"},
      {"rpath wpath", "cpath", "unlink moved"},
      {"rpath wpath", "cpath", "symlink note link"},
      {"rpath wpath cpath", "dpath", "fifo pipe"},
      {"rpath wpath fattr", "chown", "chown note"},
      {"rpath", "fattr", "chmod note"},
      {"rpath", "flock", "lock note"},
      {"rpath", "tty", "terminal", "EACCES"},
      {"rpath wpath", "tty", "terminal"},
      {"rpath unix dns", "inet", "socket 2", "EACCES"},
      {"rpath inet", "unix", "socket 1"},
      {"rpath", "dns", "udp 53"},
      {"unix recvfd", "sendfd", "sendmsg"},
      {"unix sendfd", "recvfd", "recvmsg"},
      {"thread", "proc", "fork"},
      {"proc", "thread", "thread"},
      {"rpath", "exec", "exec $PREFIX/bin/probe-static"},
      {"rpath exec", "prot_exec", "jit", "EACCES"},
      {"proc", "id", "setuid"},
      {"", "vminfo", "read /proc/meminfo"},
      {"rpath", "ipc", "shm"},
      {"proc", "debug", "trace-child"},
      {"inet unix recvfd", "route", "interfaces", "EAFNOSUPPORT"},
  };
  for (const auto& [others, promise, operation, error] : cases) {
    EXPECT_DIFFER(text_of("-p 'stdio {} {}'", others, promise), text_of("-p 'stdio {}'", others), operation, error);
  }
}

TEST_F(Promises, RouteComesWithTheNetworkAndBringsNothingBack) {
  EXPECT_DIFFER("--deny debug", "--deny inet", "interfaces", "EAFNOSUPPORT");
  EXPECT_DIFFER("--profile service", "--profile service --deny 'recvfd dns'", "recvmsg", "EPERM");
  EXPECT_DIFFER("-p 'stdio route' --deny inet", "-p 'stdio route' --deny route", "interfaces", "EAFNOSUPPORT");
  EXPECT_DIFFER("-p 'stdio route inet'", "-p 'stdio route'", "udp 53", "EPERM");
}

TEST_F(Promises, RouteMakesNoSocketFile) {
  REQUIRE(landlock() + programs("python3"));
  write("t.py",
        "import ctypes, socket\none, _ = socket.socketpair()\n"
        "print(ctypes.CDLL(None).bind(one.fileno(), b'\\1\\0made.sock', 12))");
  EXPECT_PRINTS("sbx -p 'stdio rpath prot_exec route' python3 t.py; ls", "-1\nnote\nt.py");
  EXPECT_PRINTS("sbx -p 'stdio rpath prot_exec route unix' python3 t.py", "0");
}

TEST_F(Promises, RouteChangesNothing) {
  REQUIRE(namespaces() + programs("unshare ip"));
  write("script", R"sh(
    promises='stdio rpath route sendfd'
    state() { ip -o link show up | wc -l; }
    sbx -p "$promises" ip -o link | wc -l | grep -qvx 0 || exit
    sbx -p "$promises" ip link set lo up; state
    sbx -p "$promises" --cap net_admin ip link set lo up; state
    (eval "$(sbx env -p "$promises")"; exec ip link set lo up); state
    sbx --cap net_admin ip link set lo up; state)sh");
  EXPECT_WARNS("unshare -Urn sh script", "0\n0\n0\n1", "route is left out");
}

TEST_F(Promises, ReadingCannotBeTurnedIntoTruncating) {
  // Without Landlock ABI 3, the filter answers for it.
  const bool is_held = landlock(3).empty();
  EXPECT_DENIED("sbx -p 'stdio rpath' probe read-truncate note", "EACCES");
  EXPECT_DENIED("sbx -p 'stdio rpath' probe truncate note", is_held ? "EPERM" : "EACCES");
  EXPECT_ENDS("exec sbx -p 'stdio rpath' --penalty kill probe read-truncate note", -SIGSYS, "");
  EXPECT_ENDS("exec sbx -p 'stdio rpath' --penalty kill probe truncate note", -SIGSYS, "");
  EXPECT_EQ(read("note"), "a note\n");
  EXPECT_PRINTS("sbx -p 'stdio rpath wpath' probe truncate note && cat note", "ok");
}

TEST_F(Promises, TheNullDeviceNeedsNoWpath) {
  REQUIRE(landlock());
  EXPECT_PRINTS("sbx -p 'stdio rpath' sh -c 'echo a >/dev/null && echo b; echo c >note'; echo $?; cat note",
                "b\n2\na note");
}

TEST_F(Promises, TmppathReachesOnlyTheTemporaryDirectories) {
  REQUIRE(landlock());
  set("TMPDIR", top_.directory("tmp"));
  EXPECT_DIFFER("-p 'stdio tmppath'", "-p stdio", "create $TMPDIR/f", "EPERM");
  for (const char* operation :
       {"create new", "read note", "unlink note", "mkdir d", "link note $TMPDIR/n", "tmpfile ."}) {
    // Landlock's answer to a link that would give a file more rights.
    const char* const error = std::string_view(operation).starts_with("link") ? "EXDEV" : "EACCES";
    EXPECT_DIFFER("-p 'stdio rpath wpath cpath'", "-p 'stdio tmppath'", operation, error);
    write("note", "");
  }
}

TEST_F(Promises, PromisesLeftOverOpenNoFiles) {
  set("TMPDIR", top_.directory("tmp"));
  EXPECT_DIFFER("--deny inet", "--deny 'wpath cpath'", "create $TMPDIR/f", "EACCES");
}

TEST_F(Promises, DenyingClone3ByNameLeavesThreadsWorking) {
  write("p.json", R"({"syscalls": {"deny": "clone3"}})");
  EXPECT_PRINTS("sbx --policy p.json probe thread", "ok");
}

TEST_F(Promises, DnsReachesNoOtherPort) {
  const TcpListener server;
  EXPECT_DIFFER("-p 'stdio rpath inet'", "-p 'stdio rpath dns'", text_of("tcp {}", server.port), "EACCES");
  EXPECT_DIFFER("-p 'stdio rpath inet'", "-p 'stdio rpath dns'", "listen", "EPERM");
  REQUIRE(landlock(10));
  EXPECT_DIFFER("-p 'stdio rpath inet'", "-p 'stdio rpath dns'", text_of("udp {}", server.port), "EACCES");
}

TEST_F(Promises, TheKillPenaltyEndsTheProcessButSparesProbes) {
  EXPECT_ENDS("exec sbx -p 'stdio rpath' --penalty kill probe socket", -SIGSYS, "");
  EXPECT_DENIED("sbx -p 'stdio rpath' --penalty kill probe socket 1", "EPERM");
  EXPECT_DENIED("sbx -p 'stdio rpath' --penalty kill probe syscall 1000", "ENOSYS");
}

TEST_F(Promises, SingleCallsCanBeAddedAndRemoved) {
  write("more.json", R"({"promises": "stdio rpath", "syscalls": {"allow": ["flock"]}})");
  write("less.json", R"({"syscalls": {"deny": ["flock", "openat", "open"]}})");
  EXPECT_DIFFER("--policy more.json", "-p 'stdio rpath'", "lock note", "EPERM");
  EXPECT_DIFFER("--policy more.json", "--policy less.json", "read note", "EPERM");
}

TEST_F(Promises, TheBaseGuardNeedsNoPromises) {
  REQUIRE(namespaces());
  write("none.json", "{}");
  write("lifted.json", R"({"syscalls": {"allow": ["unshare", "mount"]}})");
  EXPECT_DIFFER("--policy lifted.json", "--policy none.json", "mount-in-namespace", "EPERM");
  EXPECT_DENIED("sbx --policy none.json probe ring", "ENOSYS");
}

TEST_F(Promises, OtherAbisAreClosed) {
  if (sh("probe i386").out != "ok") GTEST_SKIP() << "needs the i386 system calls";
  EXPECT_DENIED("sbx --deny '' probe i386", "EPERM");
}

TEST_F(Promises, NothingCanTypeIntoTheTerminal) {
  write("p.json", R"({"syscalls": {"allow": ["ioctl"]}})");
  ASSERT_TRUE(Terminal(invocation("probe inject >bare; echo done")).shows("done"));
  if (read("bare") != "ok\n") GTEST_SKIP() << "needs a kernel that offers TIOCSTI";
  Terminal terminal(invocation("sbx --policy p.json probe inject; sbx --policy p.json probe inject 1"));
  EXPECT_TRUE(terminal.shows("EPERM\r\nEPERM"));
}

TEST_F(Promises, OutsideProcessesAreOutOfReach) {
  REQUIRE(landlock());
  const auto outsider = start("echo >up; exec sleep 60");
  ASSERT_TRUE(eventually([&] { return exists("up"); }));
  EXPECT_DENIED(text_of("sbx -p 'stdio rpath debug' probe trace {}", outsider->pid()), "EPERM");
  REQUIRE(landlock(6));
  EXPECT_DENIED(text_of("probe signal {0}; sbx -p 'stdio proc' probe signal {0}", outsider->pid()), "ok\nEPERM");
}

TEST_F(Promises, TheProfilesAreWhatTheySay) {
  REQUIRE(landlock());
  const TcpListener server;
  set("TMPDIR", top_.directory("tmp"));
  EXPECT_DIFFER("--profile readonly", "--profile strict", "read note", "EPERM");
  EXPECT_DIFFER("--profile readonly -p wpath", "--profile readonly", "write note", "EACCES");
  EXPECT_DIFFER("--profile netclient", "--profile worker", text_of("tcp {}", server.port), "EPERM");
  EXPECT_DIFFER("--profile readonly -p inet", "--profile netclient", "listen", "EPERM");
  EXPECT_DIFFER("--profile worker", "--profile netclient", "create $TMPDIR/f", "EACCES");
}

}  // namespace
}  // namespace sbx::testing
