// What users of release 0.1.0 have on their disks still opens whole, and means what it did. tests/compat/record.sh
// tells how the fixtures were made. If one of these fails, the product is wrong: the fixtures are never edited.
#include <sys/socket.h>

#include <csignal>

#include "support/end_to_end.hpp"
#include "support/listener.hpp"
#include "support/stage.hpp"

namespace sbx::testing {
namespace {

class Compatibility : public EndToEnd {
 protected:
  void SetUp() override {
    REQUIRE(landlock() + namespaces() + programs("unshare ip tar"));
    if (top_.path().starts_with("/media/") || staged_prefix().starts_with("/media/"))
      GTEST_SKIP() << "needs a scratch directory outside /media";
    // The test's user may be unable to reach the sources.
    const Outcome copied =
        Process({{"/bin/cp", "-r", SBX_SOURCE_DIR "/tests/compat/0.1.0", top_.at("fixtures")}}).finish();
    ASSERT_EQ(copied.status, 0) << copied;
    ASSERT_EQ(Process({{"/bin/chmod", "-R", "a+rX", top_.at("fixtures")}}).finish().status, 0);
    ASSERT_WORKS("mkdir ../bin data project out kept scratch 'a b:c+' && cp $PREFIX/bin/probe ../bin");
    write("data/file", "data\n");
  }

  // Runs a script with the tree where it was when the fixtures were made, and with a loopback of its own.
  std::string in_place(const std::string& script, bool as_real_root = false) {
    write("../script", "cd /media/work; export HOME=/media/home PATH=/media/bin:$PATH\n" + script);
    return text_of("exec unshare {} sh -c 'mount --bind $TOP /media && ip link set lo up && exec {} sh /media/script'",
                   as_real_root ? "-mn" : "-Urmn", as_real_root ? "" : "unshare -U --map-user=1000 --map-group=1000");
  }

  std::string with_policy_text(const std::string& text, const std::string& command) {
    return in_place(
        text_of("exec env LD_PRELOAD=$(find $PREFIX -name libsbinject.so) SBX_POLICY={} {}", text, command));
  }

  std::string with_variable(std::string_view name, const std::string& command) {
    return with_policy_text(text_of("$(sed -n 's/^{} //p' ../fixtures/variables)", name), command);
  }

  // A label's time is that of the first run, so the store is unpacked after its originals.
  void unpack_overlays() {
    for (const char* file : {"tree/changed", "tree/deleted", "tree/same", "tree/replaced/old", "tree/keys/a.pem",
                             "tree/keys/public.pem", "home/diary", "home/.keys/key"})
      top_.write(file, "old\n");
    ASSERT_WORKS("tar -C ~ --xattrs --no-same-owner -mpxf ../fixtures/overlays.tar");
  }

  std::string in_tree(const std::string& script) { return in_place("cd ../tree; " + script); }

  void use_the_library() { set("LD_LIBRARY_PATH", output_of("dirname $(find $PREFIX -name libsbx.so)")); }
};

TEST_F(Compatibility, APolicyFileKeepsEveryKey) {
  REQUIRE(programs("python3"));
  write("../compare.py", R"(
import json, sys
def plain(value):
    if isinstance(value, dict): return {key: plain(member) for key, member in value.items()}
    return sorted(value) if isinstance(value, list) else value
then, now = plain(json.load(open("../fixtures/described.json"))), plain(json.load(sys.stdin))
print(len(then), *(f"{key} is {now.get(key)}" for key in then if then[key] != now.get(key))))");
  for (const char* file : {"every-key", "described"}) {
    EXPECT_PRINTS(
        in_place(text_of("sbx describe --policy /media/fixtures/{}.json --json | python3 ../compare.py", file)), "29");
  }
}

TEST_F(Compatibility, APolicyFileIsEnforced) {
  REQUIRE(landlock(4) + become_root());
  write("data/a.pem", kSecret);
  write("data/public.pem", "");
  write("../home/diary", kSecret);
  write("project/.git/config", "");
  ASSERT_WORKS("chown -R 47020:47021 .. && chown -R 0:0 ../home");
  for (const char* file : {"every-key", "described"}) {
    SCOPED_TRACE(file);
    const auto run = [&](const std::string& command) {
      return in_place(text_of("KEPT_A=1 KEPT_NOT=2 OTHER=3 exec sbx --policy "
                              "/media/fixtures/{}.json {} 7<note 8<note",
                              file, command),
                      true);
    };
    EXPECT_PRINTS(
        run("sh -c 'echo $PPID $PWD $KEPT_A $KEPT_NOT $OTHER $GIVEN; id -u; id -g; grep CapEff /proc/self/status'"),
        "1 /media/work/data 1 a b\n47020\n47021\nCapEff:\t0000000000000400");
    EXPECT_PRINTS(run("sh -c 'ulimit -t; ulimit -v; ulimit -n; ulimit -f'"), "100\n1048576\n60\n2048");
    EXPECT_PRINTS(run("probe each read file read public.pem read /etc/passwd create ../out/f create ../project/f "
                      "create /tmp/f create /media/home/f write /dev/null descriptor 7 bind 8081 setuid - shm - | sort "
                      "| uniq -c | xargs"),
                  "12 ok");
    EXPECT_PRINTS(
        run("probe each descriptor 8 write file read a.pem write ../project/.git/config stat /media/vault/key "
            "stat /media/home/diary stat /dev/kmsg tcp 8082 bind 8082"),
        "EBADF\nEROFS\nEACCES\nEROFS\nENOENT\nENOENT\nENOENT\nEACCES\nEACCES");
    EXPECT_ENDS(run("probe lock file"), -SIGSYS, "");
    EXPECT_ENDS(run("probe mkdir ../out/d"), -SIGSYS, "");
    EXPECT_PRINTS(run("probe each create ../kept/f create ../scratch/f"), "ok\nok");
    EXPECT_PRINTS(run("probe each unlink ../kept/f unlink ../scratch/f"), "ok\nENOENT");
    EXPECT_PRINTS("rm out/f project/f && find kept scratch -type f", "");
  }
}

TEST_F(Compatibility, VariablesKeepTheirPromises) {
  EXPECT_PRINTS(with_variable("promises", "probe each read note lock note socket 2"), "ok\nok\nEPERM");
  EXPECT_ENDS(with_variable("promises", "ls data 2>&1"), 2, "ls: reading directory 'data': Operation not permitted");
  EXPECT_PRINTS(with_variable("kill", "probe idle"), "ok");
  EXPECT_ENDS(with_variable("kill", "probe read note"), -SIGSYS, "");
  EXPECT_PRINTS(with_variable("files", "probe each read /proc/meminfo read note"), "ok\nEACCES");
  write("script", "");
  EXPECT_PRINTS(with_variable("script", "probe each read script read note"), "ok\nEACCES");
}

TEST_F(Compatibility, VariablesKeepTheirPaths) {
  write("a b:c+/file", "");
  write("out/file", "");
  EXPECT_PRINTS(with_variable("paths", "probe each read data/file write 'a b:c+/file' create out/new write out/file"),
                "ok\nok\nok\nok");
  EXPECT_PRINTS(with_variable("paths", "probe each write data/file create 'a b:c+/new' read out/file read note"),
                "EACCES\nEACCES\nEACCES\nEACCES");
  ASSERT_WORKS("cp $PREFIX/bin/probe-static ../bin/tool && cp ../bin/tool data && touch absent");
  EXPECT_PRINTS(with_variable("paths", "probe each read absent exec data/tool"), "ok\nEACCES");
  EXPECT_PRINTS(with_variable("paths", "probe exec ../bin/tool"), "ok");
}

TEST_F(Compatibility, VariablesKeepBestEffort) {
  const std::string lacking = "lacking landlock env LD_PRELOAD=$(find $PREFIX -name libsbinject.so) SBX_POLICY=";
  EXPECT_DENIED(lacking + "$(sed -n 's/^best-effort //p' ../fixtures/variables) probe socket", "EPERM");
  EXPECT_REFUSES(lacking + "$(sed -n 's/^paths //p' ../fixtures/variables) probe idle", "Landlock");
}

TEST_F(Compatibility, VariablesKeepTheirPorts) {
  REQUIRE(landlock(4));
  EXPECT_PRINTS(with_variable("ports", "probe each tcp 8080 tcp 8081 bind 8081 bind 8080"),
                "ECONNREFUSED\nEACCES\nok\nEACCES");
  EXPECT_PRINTS(with_variable("no-listen", "probe each tcp 8080 bind 8081 listen -"), "ECONNREFUSED\nEACCES\nEACCES");
}

TEST_F(Compatibility, VariablesKeepTheManagersSocket) {
  REQUIRE(landlock(9));
  const Fd manager = listen_at(at("notify"), SOCK_STREAM);
  const Fd other = listen_at(at("other"), SOCK_STREAM);
  set("NOTIFY_SOCKET", "/media/work/notify");
  EXPECT_PRINTS(with_variable("notify", "probe each unix notify unix other"), "ok\nEACCES");
}

// The release documents and reads these, but none of its commands writes them.
TEST_F(Compatibility, VariablesKeepTheFieldsForNamespaces) {
  EXPECT_PRINTS(with_policy_text("1:net=none:end", "probe each socket 1 socket 2"), "ok\nEACCES");
  EXPECT_PRINTS(with_policy_text("1:promises=stdio,inet:end", "probe each socket 2 socket 40"), "ok\nEPERM");
  EXPECT_PRINTS(with_policy_text("1:promises=stdio,inet:net=own:end", "probe each socket 2 socket 40"),
                "ok\nEAFNOSUPPORT");
  REQUIRE(programs("prlimit"));
  const std::string limiting = "sh -c 'sleep 100 & prlimit --pid $! --core=0; echo $?; kill $!'";
  const std::string promises = "1:promises=stdio,rpath,proc,exec,prot_exec:files=exec";
  EXPECT_PRINTS(with_policy_text(promises + ":end", limiting), "1");
  EXPECT_PRINTS(with_policy_text(promises + ":pids:end", limiting), "0");
}

TEST_F(Compatibility, ABoxKeepsItsHomeGrantsAndOptions) {
  ASSERT_WORKS("tar -C ~ --no-same-owner -mpxf ../fixtures/box.tar");
  write("../home/.config/sbx/agents.conf", "reader=cat\n");
  write("../home/diary", kSecret);
  EXPECT_PRINTS(in_place("sbx box list"),
                "old (default): agent reader\n  ro  /media/bin\n  ro  /media/work/data\n  rw  /media/work/project");
  EXPECT_PRINTS(in_place("sbx box run 'cat .session; echo $GIVEN; grep -c : /proc/net/dev'"), "logged in\nkept\n1");
  EXPECT_PRINTS(in_place("cd data; sbx box launch -- file"), "data");
  EXPECT_PRINTS(in_place("sbx box run /media/bin/probe each create $PWD/project/f write $PWD/data/file read $PWD/note "
                         "read diary create new"),
                "ok\nEROFS\nENOENT\nENOENT\nok");
  EXPECT_TRUE(exists("project/f") && exists("../home/.local/share/sbx/boxes/old/new"));
  EXPECT_PRINTS(in_place("sbx box add out >&2 && sbx box run \"touch $PWD/out/f; echo \\$GIVEN\" && ls out"),
                "kept\nf");
}

TEST_F(Compatibility, TheNextLaunchSeesItsOverlays) {
  unpack_overlays();
  EXPECT_PRINTS(in_tree("sbx --cow . grep -r . . | sort | xargs"),
                "./added:new ./changed:new ./keys/a.pem:new ./keys/public.pem:old ./replaced/new:new ./same:old");
  EXPECT_PRINTS(in_tree("sbx --overlay-home sh -c 'cat ~/diary; probe each list ~/.keys' && cat ~/diary"),
                "new\nENOENT\nold");
}

TEST_F(Compatibility, ChangesInOverlaysAreListedAndApplied) {
  unpack_overlays();
  EXPECT_PRINTS(in_tree("sbx changes list | xargs"),
                "deleted ~/.keys/key changed ~/diary added added changed changed deleted deleted changed keys/a.pem "
                "added replaced/new deleted replaced/old");
  EXPECT_PRINTS(
      in_tree("sbx changes apply added changed deleted replaced ~/diary && grep -r . . ~/diary | sort | xargs"),
      "./added:new ./changed:new ./keys/a.pem:old ./keys/public.pem:old ./replaced/new:new ./same:old "
      "/media/home/diary:new");
  EXPECT_PRINTS(in_tree("sbx changes discard && sbx changes list && sbx --cow . cat keys/a.pem"), "old");
}

TEST_F(Compatibility, OverlaysAreInTheStoreAndFollowTheirProjectOnceItIsUsed) {
  unpack_overlays();
  EXPECT_PRINTS(in_tree("sbx store prune && sbx store list | grep -c ' /media/tree: '"), "Removed 0 overlays\n2");
  const std::string changes = output_of(in_tree("sbx changes list"));
  EXPECT_PRINTS(in_tree("cd ..; mv tree renamed; cd renamed; sbx changes list; cd ..; mv renamed tree"), changes);
  EXPECT_REFUSES(in_tree("cd ..; mv tree renamed; cd renamed; sbx changes apply keys"), "keys/a.pem", "hidden");
}

TEST_F(Compatibility, ANewDirectoryAtTheOldPathDoesNotTakeItsOverlays) {
  unpack_overlays();
  EXPECT_PRINTS(in_tree("cd ..; sleep 0.05; mv tree aside; mkdir tree; cd tree; sbx changes list 2>&1 | cut -c1-52"),
                "sbx-launch: warning: /media/tree is a new directory,");
  EXPECT_PRINTS(in_tree("cd ..; rmdir tree; mv aside tree; cd tree; sbx changes list added"), "added    added");
}

TEST_F(Compatibility, OverlaysThatTheOldReleaseMakesLaterAreAdoptedToo) {
  unpack_overlays();
  ASSERT_WORKS(in_tree("sbx --cow . touch later"));
  ASSERT_WORKS("tar -C ~ --xattrs --no-same-owner -mpxf ../fixtures/overlays.tar");
  EXPECT_PRINTS(in_tree("sbx changes list | grep -e later -e ' added' | xargs"),
                "added added added later added added (slot 2)");
}

TEST_F(Compatibility, ABoxStillSeesTheOverlayThatItSharedUntilThatIsEmpty) {
  unpack_overlays();
  const std::string look = "sbx box run 'cat /media/tree/added'";
  EXPECT_PRINTS(in_tree("sbx box create b --cow . >&2; " + look), "new");
  EXPECT_ENDS(in_tree("sbx changes discard .; sbx --cow . touch added; " + look), 1, "");
}

TEST_F(Compatibility, OverlaysRememberWhatWasHiddenAndWhenTheyBegan) {
  unpack_overlays();
  EXPECT_REFUSES(in_tree("sbx changes apply keys"), "keys/a.pem", "hidden");
  EXPECT_REFUSES(in_tree("sbx changes apply ~/.keys"), "~/.keys/key", "hidden");
  ASSERT_WORKS("touch -d 2001-01-01 ~/.local/state/sbx/overlays/*/*/label");
  EXPECT_REFUSES(in_tree("sbx changes apply changed"), "changed:", "--force");
  EXPECT_PRINTS("cat ../tree/changed ../tree/keys/a.pem ~/.keys/key", "old\nold\nold");
}

TEST_F(Compatibility, TheLibraryKeepsItsNameAndSymbols) {
  REQUIRE(programs("nm readelf"));
  use_the_library();
  const std::string library = "$LD_LIBRARY_PATH/$(cat ../fixtures/soname)";
  EXPECT_PRINTS("readelf -d " + library + " | sed -n 's/.*soname: .\\(.*\\).$/\\1/p'",
                output_of("cat ../fixtures/soname"));
  // An old version may stop being the default one.
  EXPECT_PRINTS("nm -D --defined-only " + library +
                    " | awk '{ print $3 }' | tr -s @ >now; tr -s @ <../fixtures/symbols | grep -Fxf now",
                output_of("tr -s @ <../fixtures/symbols"));
}

TEST_F(Compatibility, ACProgramRunsWithTheOldHeaders) {
  REQUIRE(programs("gcc"));
  use_the_library();
  write("p.json", R"({"paths": {"./note": "r"}})");
  ASSERT_WORKS("gcc -Wall -Werror -I ../fixtures/include ../fixtures/client.c -L $LD_LIBRARY_PATH -lsbx -o client");
  EXPECT_PRINTS("./client p.json $KEY", "a note given /usr\ndone");
}

TEST_F(Compatibility, ACppProgramRunsWithTheOldHeaders) {
  REQUIRE(programs("g++"));
  use_the_library();
  write("../home/diary", kSecret);
  ASSERT_WORKS("g++ -std=c++17 -I ../fixtures/include ../fixtures/client.cpp -L $LD_LIBRARY_PATH -lsbx -o client");
  EXPECT_PRINTS(
      "./client $KEY >said && xargs <said",
      text_of("ok 0 EACCES 1 {} EACCES 1 EROFS 1 ok 0 ENOENT 1 ENOENT 1 EPERM 1 EACCES 1 code 1 10", 128 + SIGSYS));
}

TEST_F(Compatibility, ThePythonPackageKeepsItsNames) {
  REQUIRE(programs("python3"));
  write("names.py", R"(
import functools, inspect, sbx
for line in open("../fixtures/python-names"):
    name, *parameters = line.split()
    assert name.split(".")[0] in sbx.__all__, name
    value = functools.reduce(getattr, name.split("."), sbx)
    print(name, *(list(inspect.signature(value).parameters)[:len(parameters)] if parameters else [])))");
  EXPECT_PRINTS("PYTHONPATH=$(find $PREFIX -name '*-packages') python3 -B names.py",
                output_of("cat ../fixtures/python-names"));
}

}  // namespace
}  // namespace sbx::testing
