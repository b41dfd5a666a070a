// `follow`, patterns in `paths`, and the add-ons that use them.
#include <sys/socket.h>

#include "support/end_to_end.hpp"
#include "support/listener.hpp"

namespace sbx::testing {
namespace {

class Following : public EndToEnd {
 protected:
  void SetUp() override {
    REQUIRE(namespaces() + landlock());
    set("SBX", "sbx --profile claude");
    write("../home/dotfiles/rc", "settings\n");
    write("../home/dotfiles/diary", kSecret);
    write("../disk/rc", "settings\n");
    write("../disk/diary", kSecret);
  }
};

TEST_F(Following, ALinkBringsItsTargetAloneAndNeverForRealWriting) {
  ASSERT_WORKS("ln -s dotfiles/rc ~/.near; ln -s $TOP/disk/rc ~/.far");
  EXPECT_PRINTS("$SBX sh -c 'cat ~/.near ~/.far; ls ~/dotfiles; ls $TOP/disk'", "settings\nsettings\nrc\nrc");
  EXPECT_PRINTS("$SBX probe each write ~/.near write ~/.far; cat ~/.near ~/.far", "ok\nEROFS\nsettings\nsettings");
  write("p.json", R"({"extends": "claude", "follow": false})");
  EXPECT_DENIED("sbx --policy p.json probe read ~/.far", "ENOENT");
}

TEST_F(Following, NoLinkBringsACredentialTheHomeOrWhatIsHiddenByName) {
  write("../home/.ssh/id", kSecret);
  ASSERT_WORKS(
      "ln -s .ssh/id ~/.key; ln -s $HOME ~/.home; ln -s $TOP ~/.top; ln -s dotfiles/diary ~/.netrc; "
      "ln -s dotfiles ~/.all; ln -s $TOP/disk/diary ~/.named; ln -s .loop ~/.loop");
  EXPECT_PRINTS(
      "$SBX --hide ../disk/diary sh -c 'cat ~/.key ~/.home/.netrc ~/.top/vault/key ~/.all/* ~/.named ~/.loop'; true",
      "settings");
}

TEST_F(Following, ALinkThatASandboxCouldHaveMadeBringsNothing) {
  EXPECT_ENDS("$SBX ln -s $KEY ~/.planted; $SBX cat ~/.planted", 1, "");
  EXPECT_ENDS("ln -s $TOP/vault bin; PATH=$PWD/bin:$PATH SSL_CERT_FILE=$PWD/bin/key $SBX cat $KEY", 1, "");
  ASSERT_WORKS("mkdir -p ../other/.git; ln -s $KEY ../other/rc; ln -s $TOP/other/rc ~/.rc");
  EXPECT_WARNS("$SBX sh -c 'cat ~/.rc; true'", "", "other/rc", "--ro");
}

TEST_F(Following, ACacheOutsideTheHomeIsUsableKeptAndCanBeDiscarded) {
  write("../cache/old", "old\n");
  set("XDG_CACHE_HOME", top_.at("cache"));
  set("GOPATH", top_.at("go"));
  EXPECT_PRINTS(
      "$SBX sh -ec 'echo new >$XDG_CACHE_HOME/new; mkdir -p $GOPATH/pkg/mod' && $SBX cat ../cache/new ../cache/old; "
      "ls ../cache; ls .. | grep -cx go; true",
      "new\nold\nold\n0");
  EXPECT_PRINTS("sbx store prune >&2; $SBX cat ../cache/new; sbx changes discard --overlay ~; $SBX ls ../cache",
                "new\nold");
}

TEST_F(Following, AProgramOnThePathBringsItsInstallation) {
  write("../home/tools/x/bin/tool", "#!/bin/sh\ncat \"${0%/*}/../lib/data\"\n", 0755);
  write("../home/tools/x/lib/data", "data\n");
  write("../home/tools/x/diary", kSecret);
  ASSERT_WORKS("ln -s x ~/tools/now; cp -r ~/tools/x ~/.x; mkdir ../run; ln -s ~/.x ../run/now");
  EXPECT_PRINTS("PATH=~/tools/now/bin:$PATH $SBX sh -c 'tool; ls ~/tools/x'", "data\nbin\nlib");
  EXPECT_PRINTS("PATH=$TOP/run/now/bin:$PATH $SBX tool", "data");
}

TEST_F(Following, AProjectNeedsNoRepositoryForItsLinksToBeDoubted) {
  ASSERT_WORKS("mkdir -p ~/other/bin; cd ~/other; sbx --profile untrusted ln -s ~/dotfiles share");
  EXPECT_WARNS("PATH=$PATH:~/other/bin $SBX sh -c 'cat ~/dotfiles/diary; true'", "", "other/share", "--ro");
}

TEST_F(Following, GitsSettingsBringOnlyWhatNoSandboxCouldHaveChosen) {
  write("../home/.gitconfig", "[commit]\ntemplate = ~/dotfiles/rc\n[mailmap]\nfile = ~/dotfiles\n");
  EXPECT_PRINTS("$SBX sh -c 'cat ~/dotfiles/*'", "settings");
  ASSERT_WORKS("mv ~/.gitconfig config; ln -s $PWD/config ~/.gitconfig");
  EXPECT_WARNS("$SBX sh -c 'cat ~/dotfiles/*; true'", "", "could have written", "--ro");
}

TEST_F(Following, ACredentialThatIsLinkedFromDeepInsideStaysHidden) {
  write("../home/dotfiles/keys/k", kSecret);
  ASSERT_WORKS(
      "mkdir -p ~/.ssh/keys ~/.gnupg; ln -s ~/dotfiles/diary ~/.ssh/keys; ln -s ~/dotfiles/keys ~/.gnupg; ln -s "
      "dotfiles ~/.all");
  EXPECT_PRINTS("$SBX sh -c 'cat ~/.all/diary ~/.all/keys/k ~/.all/rc'; true", "settings");
}

TEST_F(Following, AnEditToALinksTargetCanBeApplied) {
  ASSERT_WORKS("ln -s dotfiles/rc ~/.rc; $SBX sh -c 'echo more >>~/.rc'");
  EXPECT_PRINTS("sbx changes apply ~/dotfiles; cat ~/.rc", "settings\nmore");
}

TEST_F(Following, TheHostsChangeToAFileThatWasEditedInsideIsNamedOnce) {
  ASSERT_WORKS("ln -s dotfiles/rc ~/.rc; touch ~/.plain; $SBX sh -c 'echo inside | tee ~/.rc ~/.plain'; sleep 0.02");
  EXPECT_WARNS("echo host | tee ~/.rc >~/.plain; $SBX cat ~/.rc", "inside", "dotfiles/rc", ".plain", "changes discard");
  EXPECT_EQ(sh("$SBX true").err, "");
  EXPECT_PRINTS("sbx changes discard ~/dotfiles/rc; $SBX cat ~/.rc", "host");
}

TEST_F(Following, AUsersOwnPolicyCanFollowWithoutAnyView) {
  write("p.json", R"({"system": true, "paths": {"${PREFIX}": "rx"}, "follow": {"variables": "SETTINGS"}})");
  EXPECT_DENIED(
      "SETTINGS=$TOP/disk/rc sbx --policy p.json probe each read ../disk/rc write ../disk/rc; "
      "sbx --policy p.json probe read ../disk/rc",
      "ok\nEACCES\nEACCES");
}

TEST_F(Following, APatternInPathsGrantsItsMatchesButNoLink) {
  write("../users/1/keys/a", "");
  write("../users/1/other", "");
  ASSERT_WORKS("mkdir ../users/2; ln -s $TOP/vault ../users/2/keys; ln -s $TOP/vault ../users/3");
  write("p.json", R"({"system": true, "paths": {"${PREFIX}": "rx", "../users/*/keys": "r", "../users/*/key": "r?"}})");
  EXPECT_PRINTS("sbx --policy p.json probe each read ../users/1/keys/a read ../users/1/other read $KEY; true",
                "ok\nEACCES\nEACCES");
  write("../users/*/keys/b", "");
  EXPECT_PRINTS("sbx --policy p.json probe each read '../users/*/keys/b' read ../users/1/keys/a; true", "ok\nEACCES");
  write("p.json", R"({"paths": {"../none/*": "r"}})");
  EXPECT_REFUSES("sbx --policy p.json true", "nothing matches");
}

TEST_F(Following, SshGetsTheAgentAndThePublicFiles) {
  const Fd agent = listen_at(at("../vault/agent"), SOCK_STREAM);
  set("SSH_AUTH_SOCK", at("../vault/agent"));
  for (const char* name : {"config", "known_hosts", "id.pub"}) write(std::string("../home/.ssh/") + name, "");
  write("../home/.ssh/id", kSecret);
  ASSERT_WORKS("ln -s id ~/.ssh/link.pub");
  EXPECT_DIFFER("--profile claude --profile ssh", "--profile claude", "unix $SSH_AUTH_SOCK", "ENOENT");
  for (const char* profiles : {"claude --profile ssh", "ssh --profile claude"}) {
    EXPECT_PRINTS(text_of(R"(sbx --profile {} sh -c 'ls ~/.ssh; cat ~/.ssh/*; [ -S "$SSH_AUTH_SOCK" ]')", profiles),
                  "config\nid.pub\nknown_hosts");
  }
}

TEST_F(Following, GpuGetsTheRenderNodesButNotTheScreen) {
  REQUIRE(programs("unshare mount"));
  write("devices.sh",
        "set -e; mkdir dev dev/dri dev/shm; for name in null nvidia0 nvidiactl dri/renderD128 dri/card0; do\n"
        "touch dev/$name; mount --bind /dev/null dev/$name; done; mount --rbind dev /dev; cd ../disk\n"
        "for add_on in '' '--profile gpu'; do sbx --profile untrusted $add_on probe each write /dev/nvidia0 "
        "write /dev/dri/renderD128 write /dev/dri/card0 | xargs; done");
  EXPECT_PRINTS("unshare -Urm sh devices.sh", "ENOENT ENOENT ENOENT\nok ok ENOENT");
}

TEST_F(Following, AKeptPatternWinsWhereItIsTheNarrowerOne) {
  EXPECT_WARNS(
      "A_API_KEY=1 A_KEY=2 B_TOKEN=3 $SBX --keep-env '*_API_KEY' --keep-env 'B_*' sh -c 'echo "
      "$A_API_KEY$A_KEY$B_TOKEN'",
      "1", "--keep-env B_TOKEN");
  EXPECT_PRINTS(
      "AWS_BEARER_TOKEN_BEDROCK=1 ANTHROPIC_FOUNDRY_API_KEY=2 $SBX sh -c "
      "'echo $AWS_BEARER_TOKEN_BEDROCK$ANTHROPIC_FOUNDRY_API_KEY'",
      "12");
}

}  // namespace
}  // namespace sbx::testing
