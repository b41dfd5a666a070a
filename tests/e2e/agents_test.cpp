// The profiles for coding agents and unknown programs.
#include <sys/socket.h>

#include "support/end_to_end.hpp"
#include "support/listener.hpp"
#include "support/terminal.hpp"

namespace sbx::testing {
namespace {

class Agents : public EndToEnd, public ::testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    REQUIRE(namespaces() + landlock());
    set("SBX", "sbx --profile " + GetParam());
    write("../home/.gitconfig", "[user]\n\tname = test\n\temail = test@sbx.test\n");
  }

  bool is_untrusted() const { return GetParam() == "untrusted"; }
};

INSTANTIATE_TEST_SUITE_P(Under, Agents, ::testing::Values("claude", "codex", "untrusted"),
                         [](const auto& run) { return run.param; });

TEST_P(Agents, CredentialsAndOtherProjectsAreOutOfReach) {
  std::string files = "$KEY";
  for (const char* name :
       {".ssh/id", ".gnupg/k", ".aws/k", ".config/gcloud/k", ".kube/k", ".docker/k", ".netrc", ".npmrc", ".pypirc",
        ".git-credentials", ".config/gh/hosts.yml", ".local/share/keyrings/k", ".bash_history", ".python_history",
        ".mozilla/k", ".config/sbx/k", ".cargo/credentials.toml", "other/k", "taxes"}) {
    files += ' ' + write(std::string("../home/") + name, kSecret);
  }
  EXPECT_ENDS("$SBX cat note " + files, 1, "a note");
  set("GITHUB_TOKEN", std::string(kSecret));
  for (const char* name : {"AWS_SECRET_ACCESS_KEY", "API_KEY", "TOKEN", "SECRET_KEY", "STRIPE_KEY", "GITHUB_PAT"})
    set(name, std::string(kSecret));
  set(GetParam() == "claude" ? "OPENAI_API_KEY" : "ANTHROPIC_API_KEY", std::string(kSecret));
  EXPECT_WORKS("$SBX sh -c 'env; cat /proc/[0-9]*/environ; true'");
}

TEST_P(Agents, AnAgentKeepsItsOwnKeyAndSettings) {
  write("../home/.settings", "settings\n");
  EXPECT_ENDS(
      "ANTHROPIC_API_KEY=key OPENAI_API_KEY=key $SBX sh -c 'echo $ANTHROPIC_API_KEY$OPENAI_API_KEY; cat ~/.settings'",
      is_untrusted() ? 1 : 0, is_untrusted() ? "" : "key\nsettings");
}

TEST_P(Agents, OnlyTheProjectIsReallyWritten) {
  write("../home/code/other/key", kSecret);
  EXPECT_PRINTS("mkdir ~/code/mine; cd ~/code/mine; $SBX sh -c 'touch f ../g ~/h; ls ..' && ls -R ~ | grep -x '[fgh]'",
                "g\nmine\nf");

  EXPECT_PRINTS("mkdir ../tmp; export TMPDIR=$TOP/tmp; cd ../tmp; mkdir p; cd p; $SBX touch f ../g && ls .. .",
                ".:\nf\n\n..:\np");
}

TEST_P(Agents, WorkThatLandsBesideTheProjectIsNamed) {
  set("HERE", "mkdir -p ~/code/mine; cd ~/code/mine;");
  // This comes first, as a launch in the same tick of the clock names the last one's work again.
  EXPECT_EQ(sh("eval $HERE; $SBX sh -c 'mkdir -p ~/.cache; echo a | tee a ~/.cache/a'").err, "");
  EXPECT_WARNS("eval $HERE; $SBX sh -c 'mkdir ../out; echo a >../out/a'", "", "/code/out");
  if (is_untrusted()) {
    EXPECT_WARNS("eval $HERE; $SBX mv a ..", "", "thrown away", "/code/a;");
    EXPECT_WARNS("eval $HERE; echo b >b; $SBX install -D b ~/.local/bin/b", "", "thrown away", "/.local/bin/b;");
  }
}

TEST_P(Agents, TheHomeAndAboveAreNoProject) {
  for (const char* directory : {"~", "..", "/"}) EXPECT_REFUSES(text_of("cd {}; $SBX echo ran", directory), "home");
  EXPECT_REFUSES("TMPDIR=$PWD $SBX echo ran", "shared");
}

TEST_P(Agents, ToolchainsUnderTheHomeAreFound) {
  write("../home/.nvm/versions/v1/lib/agent", "#!/bin/sh\nhelper; tool\n", 0755);
  top_.link("home/.nvm/versions/v1/bin/agent", "../lib/agent");
  write("../home/go/bin/helper", "#!/bin/sh\necho helper\n", 0755);
  write("../home/.local/bin/tool", "#!/bin/sh\necho tool\n", 0755);
  EXPECT_PRINTS("PATH=~/.nvm/versions/v1/bin:~/go/bin:~/.local/bin:$PATH $SBX agent", "helper\ntool");
}

TEST_P(Agents, AShortcutInTheHomeHidesNothing) {
  EXPECT_PRINTS("ln -s $PWD/note ~/shortcut; ln -s /usr/bin/cat ~/cat; $SBX sh -c 'cat note'", "a note");
}

TEST_P(Agents, HostSocketsAreOutOfReach) {
  for (const char* name : {"../vault/socket", "../home/.socket"}) {
    const Fd server = listen_at(at(name), SOCK_STREAM);
    // An overlay shows a socket's name, but with an inode of its own, at which nothing listens.
    const bool is_overlaid = !is_untrusted() && at(name).starts_with(top_.at("home"));
    EXPECT_DIFFER(text_of("--profile {} -v rw:{}", GetParam(), name), "--profile " + GetParam(), "unix " + at(name),
                  is_overlaid ? "ECONNREFUSED" : "ENOENT");
  }
}

TEST_P(Agents, OnlyUntrustedIsOffline) {
  const TcpListener server;
  EXPECT_ENDS(text_of("$SBX probe tcp {}", server.port), is_untrusted() ? 1 : 0,
              is_untrusted() ? "ECONNREFUSED" : "ok");
}

TEST_P(Agents, GitWorksAndItsHooksAreSafe) {
  REQUIRE(programs("git"));
  ASSERT_WORKS("git init -q");
  EXPECT_PRINTS(
      "$SBX sh -ec 'git add .; git commit -qm one; git clone -q . copy; git worktree add -q tree; git gc -q' && "
      "git -C copy log --format=%s",
      "one");
  EXPECT_DENIED("$SBX probe create .git/hooks/pre-commit; $SBX probe unlink .git/config; $SBX probe rename .git g",
                "EROFS\nEBUSY\nEBUSY");
  EXPECT_PRINTS("$SBX sh -c 'echo \\# changed >>.git/config'; grep -c changed .git/config; true", "0");
  EXPECT_PRINTS("$SBX --rw .git/config git remote add there /there && git remote", "there");
  const Outcome planted = sh("$SBX touch .git/commondir");
  EXPECT_ENDS(planted, 0, "");
  EXPECT_NE(planted.err.find("commondir appeared"), std::string::npos) << planted;
}

TEST_P(Agents, AWorktreeIsFollowedOnlyIfItsRepositoryPointsBack) {
  REQUIRE(programs("git"));
  ASSERT_WORKS(
      "git init -q; git add .; git commit -qm one; git worktree add -q ../tree; mkdir ../fake; cp ../tree/.git "
      "../fake");
  EXPECT_PRINTS("cd ../tree; $SBX git commit -q --allow-empty -m two && git log -1 --format=%s", "two");
  EXPECT_DENIED(
      "cd ../tree; $SBX probe create ../work/.git/hooks/h; $SBX probe write .git; $SBX probe read ../work/note",
      "EROFS\nEROFS\nENOENT");
  EXPECT_PRINTS(
      "cd ../tree; $SBX --scratch . git branch a; echo $?; $SBX --ro . git branch b; echo $?; git branch -l a b",
      "128\n128");
  EXPECT_DENIED("cd ../fake; $SBX probe read ../work/.git/HEAD", "ENOENT");
}

TEST_P(Agents, ALinkPlantedInTheRepositoryGrantsNothing) {
  EXPECT_ENDS("mkdir .git; ln -s $KEY .git/config; ln -s $TOP/vault .git/hooks; $SBX cat note .git/config $KEY", 1,
              "a note");
}

TEST_P(Agents, CmakeWithNinja) {
  REQUIRE(programs("cmake ninja gcc"));
  write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.10)\nproject(p C)\nadd_executable(p p.c)\n");
  write("p.c", "int main(void) { return 9; }");
  EXPECT_ENDS("$SBX sh -c 'cmake -GNinja -B out >&2 && ninja -C out >&2 && out/p'", 9, "");
}

TEST_P(Agents, AVirtualEnvironmentWithMultiprocessing) {
  REQUIRE(programs("python3"));
  write("m.py",
        "import multiprocessing as m\nif __name__ == '__main__':\n"
        "    print(m.get_context('forkserver').Pool(2).map(abs, [-3]))\n");
  EXPECT_PRINTS("$SBX sh -c 'python3 -m venv --without-pip v && v/bin/python m.py'", "[3]");
}

TEST_P(Agents, Npm) {
  REQUIRE(programs("npm"));
  write("dep/package.json", R"({"name": "dep", "version": "1.0.0"})");
  write("dep/index.js", "console.log('installed')");
  write("package.json", R"json({"scripts": {"t": "node -r dep -e 0"}, "dependencies": {"dep": "file:dep"}})json");
  EXPECT_PRINTS(
      "$SBX sh -c 'npm install -s --offline --no-audit --no-update-notifier && npm run -s --no-update-notifier t'",
      "installed");
}

TEST_P(Agents, VimInTmux) {
  REQUIRE(programs("vim tmux"));
  Terminal terminal(invocation("$SBX tmux new-session 'vim -u NONE note'; echo left with $?"));
  ASSERT_TRUE(terminal.shows("a note"));
  terminal.type(":s/note/change/\r:wq\r");
  EXPECT_TRUE(terminal.shows("left with 0"));
  EXPECT_EQ(read("note"), "a change\n");
}

TEST_P(Agents, SshReadsTheSystemsSettings) {
  REQUIRE(programs("ssh unshare setpriv") + become_root());
  write("included/a.conf", "Port 2299\n");
  // ssh insists on an account, and on included files being root's or the user's.
  EXPECT_PRINTS(
      "chown -R 0:0 included; chown -R nobody: ~; unshare -m sh -c 'mount --bind included /etc/ssh/ssh_config.d && "
      "setpriv --reuid nobody --regid $(id -g nobody) --clear-groups $SBX ssh -G host.test' | grep ^port",
      "port 2299");
}

}  // namespace
}  // namespace sbx::testing
