// Finding a sandbox, and who may control it.
#include <csignal>

#include "support/manual.hpp"
#include "support/running.hpp"

namespace sbx::testing {
namespace {

class Control : public WithRunningSandbox {
 protected:
  void SetUp() override {
    REQUIRE(programs("python3 jq"));
    write("party.py", source_file("tests/support/control_party.py"));
    set("HERE", text_of(".[] | select(.directory == \"{}\")", output_of("pwd -P")));
  }

  std::unique_ptr<Process> hold(std::string_view command) {
    auto party = start(text_of("exec {} >../held", command));
    EXPECT_TRUE(eventually([&] { return exists("../held") && read("../held") == "holding\n"; }));
    return party;
  }
};

TEST_F(Control, EverySupervisedLaunchIsListedAndNoOther) {
  const auto plain = start("exec sbx-launch --deny debug sh -c 'touch plain; exec sleep 1000'");
  const auto timed =
      start("exec sbx-launch --timeout 1000 sh -c 'touch timed; exec sleep 1000' $(printf 'a\\033\\377')");
  ASSERT_TRUE(eventually([&] { return exists("plain") && exists("timed"); }));
  EXPECT_PRINTS(
      "sbx ps --json | jq -r \"$HERE\"' | .name, .pid, .command[0], (now - (.started | sub(\"[.].*\"; \"Z\") | "
      "fromdate) < 600)' | xargs",
      text_of("sh-{0} {0} sh true", timed->pid()));
  EXPECT_PRINTS("sbx ps | grep -F $PWD | grep -c $(printf '\\033'); sbx exec -- echo in", "0\nin");
  EXPECT_PRINTS(text_of("sbx complete -- stop -s sh-{}", timed->pid()) + " | head -1", text_of("sh-{}", timed->pid()));

  const auto second = launch("--deny debug");
  EXPECT_REFUSES("sbx stop", "several", name_);
  EXPECT_REFUSES("cd ..; sbx stop", "no sandbox of this project", "-s NAME");
  EXPECT_REFUSES("sbx stop -s none-$NAME", "no sandbox named");
}

TEST_F(Control, ANameIsRefusedWhileItIsInUseAndFreeAfterAKill) {
  const auto launcher = launch("--deny debug");
  EXPECT_REFUSES("sbx --name $NAME --deny debug touch ran", "runs already", std::to_string(launcher->pid()));
  EXPECT_REFUSES("sbx --name a/b --deny debug true", "no name");
  launcher->signal(SIGKILL);
  launcher->finish();
  EXPECT_PRINTS("sbx ps --json | jq \"$HERE\"; sbx --name $NAME --deny debug echo free", "free");
}

TEST_F(Control, StopIsATimeout) {
  const auto launcher = launch("--deny debug --limit kill_after=0.1 --report ../report", "trap \"\" TERM");
  EXPECT_PRINTS(
      "sbx log -f --json >../events & until [ -s ../events ]; do sleep 0.02; done\n"
      "sbx stop; jq -r .end ../report; wait; jq -r '.end // .event' ../events",
      "timeout\nstart\ntimeout");
  EXPECT_EQ(launcher->finish().status, 124);
}

TEST_F(Control, NoSandboxHasIt) {
  REQUIRE(namespaces() + landlock());
  const auto launcher = launch("--deny debug");
  EXPECT_PRINTS("python3 party.py ask $NAME describe 0", "done " + name_);
  for (const char* outer : {"sbx --deny debug", "sbx --private-tmp", "sbx exec --",
                            "lacking landlock sbx --best-effort --deny debug", "unshare -Uc"}) {
    EXPECT_PRINTS(text_of("{} sh -c 'sbx-launch stop -s $NAME 2>&1 | grep -c \"confined\\|cannot control\"; sbx-launch "
                          "ps --json | jq \"$HERE\"'",
                          outer),
                  "1");
  }
  EXPECT_PRINTS("python3 party.py forge $NAME | cut -c-16", "error a confined\nerror a confined");
  EXPECT_PRINTS("sbx exec -- echo runs", "runs");
}

TEST_F(Control, AnotherUserCanNeitherControlNorPose) {
  REQUIRE(become_root());
  ASSERT_WORKS("chmod 777 . ..");
  set("OTHER", "env OWNER=0 setpriv --reuid 65534 --regid 65534 --clear-groups python3 party.py");
  auto poser = hold("$OTHER pose $NAME");
  EXPECT_REFUSES("sbx exec -s $NAME -- true", "no sandbox named");
  auto launcher = launch("--deny debug");
  EXPECT_PRINTS("sbx exec -s $NAME -- echo real", "real");
  poser.reset();
  EXPECT_REFUSES("sbx --name $NAME --deny debug true", "runs already");
  EXPECT_WORKS("sbx stop");
  launcher = launch("--deny debug");
  EXPECT_PRINTS("$OTHER ask $NAME stop 0", "error that sandbox is another user's");
}

TEST_F(Control, OneThatASandboxHasStartedIsNeverChosenUnasked) {
  const auto launcher =
      start("exec sbx-launch --deny debug sbx-launch --name $NAME --deny debug sh -c 'touch up; exec sleep 1000'");
  ASSERT_TRUE(eventually([&] { return exists("up"); }));
  EXPECT_REFUSES("sbx exec -- true", "no sandbox of this project");
  EXPECT_WARNS("sbx exec -s $NAME -- echo in", "in", "itself confined");
}

TEST_F(Control, AnEnclosingSandboxThatKillsForSocketsStillLetsItLaunch) {
  set("OUTER", "sbx-launch --penalty kill --deny 'unix inet dns'");
  EXPECT_PRINTS("eval $OUTER sbx-launch --timeout 100 echo ran", "ran");
  EXPECT_PRINTS("sbx --penalty kill --deny-syscall listen sbx-launch --timeout 100 echo ran", "ran");
  EXPECT_REFUSES("eval $OUTER sbx-launch --name $NAME --timeout 100 echo ran", "cannot listen");
}

// Far more than the channel to the init holds. The init gets a low priority, so that they pile up.
TEST_F(Control, ManyCommandsAtOnceWaitTheirTurn) {
  const auto launcher = launch(kUntrusted);
  ASSERT_WORKS(text_of("renice -n 7 -p $(cat /proc/{0}/task/{0}/children)", launcher->pid()));
  EXPECT_PRINTS("for n in $(seq 200); do sbx-launch exec -s $NAME -- echo ran & done | grep -c ran", "200");
}

// With an overlay, the init stays for the daemon. It is stopped, so that it learns of the program's end first.
TEST_F(Control, ACommandThatComesTooLateDoesNotWaitForDaemons) {
  REQUIRE(namespaces());
  write("lower/file", "");
  const auto launcher = launch("--cow lower", "sleep 1000 <&- >&- 2>&- & echo $! >daemon; echo $$ $PPID >first");
  const Outcome outcome = sh_or_refusal(R"sh(
    read program init <first; kill -STOP $init
    timeout -s KILL 10 sbx-launch exec -s $NAME -- true & sleep 0.3
    kill -KILL $program; sleep 0.1; kill -CONT $init
    wait; kill $(cat daemon))sh");
  EXPECT_SAYS(outcome.err, "sandbox");
}

TEST_F(Control, StuckClientsHoldUpNobody) {
  const auto launcher = launch("--deny debug");
  const auto party = hold("python3 party.py stall $NAME");
  EXPECT_PRINTS("sbx exec -- echo served; sbx stop", "served");
  EXPECT_EQ(launcher->finish().status, 124);
}

TEST_F(Control, AStoppedOneWhoseQueueIsFullIsStillThere) {
  REQUIRE(namespaces());
  const auto launcher = launch("--allow-host a.test");
  kill(-launcher->pid(), SIGSTOP);
  EXPECT_PRINTS("python3 party.py flood $NAME", "full");
  EXPECT_REFUSES("sbx --name $NAME --deny debug true", "runs already");
  EXPECT_WORKS("sbx allow --allow-host localhost:8080 >&2; sbx stop");
}

// On a busy machine, the program is well on its way before the init has said that it started.
TEST_F(Control, OneThatIsStoppedAsItStartsIsStillThere) {
  REQUIRE(programs("strace"));
  const auto launcher = start(
      "exec strace -Dfo /dev/null -e inject=close_range:delay_exit=500ms:when=1 "
      "sbx-launch --name $NAME --deny debug sh -c ':>up; exec sleep 10'");
  ASSERT_TRUE(eventually([&] { return exists("up"); }));
  kill(-launcher->pid(), SIGSTOP);
  ASSERT_WORKS(text_of("kill -KILL $(sed -n 's/^TracerPid://p' /proc/{}/status | grep -vw 0)", launcher->pid()));
  EXPECT_WORKS("sbx stop -s $NAME");
  launcher->signal(SIGCONT);
  EXPECT_EQ(launcher->finish().status, 124);
}

TEST_F(Control, OtherReleasesAreToldWhyNot) {
  const auto launcher = launch("--deny debug");
  EXPECT_SAYS(output_of("python3 party.py ask $NAME teleport 0"), "does not know \"teleport\"");
  EXPECT_PRINTS("python3 party.py ask $NAME describe 0 and more", "done " + name_);
  const auto party = hold("python3 party.py future new-$NAME");
  EXPECT_REFUSES("sbx stop -s new-$NAME", "started by sbx \"9.0\"", "start the sandbox again");
}

}  // namespace
}  // namespace sbx::testing
