// Options for one launch of a box, and changing its stored ones.
#include "support/end_to_end.hpp"
#include "support/listener.hpp"

namespace sbx::testing {
namespace {

class BoxOptions : public EndToEnd {
 protected:
  void SetUp() override {
    REQUIRE(namespaces() + landlock());
    write("../home/.config/sbx/agents.conf", "probe=probe\nshell=sh -c\n");
    ASSERT_WORKS(
        "sbx box create b --agent probe --ro $PREFIX --allow-host a.test --env A=1 --hide './**/.env'; sbx box add");
  }

  std::string definition() const { return read("../home/.config/sbx/boxes/b.json"); }

  TcpListener server_;
};

TEST_F(BoxOptions, ALaunchTakesOptionsAndStoresNone) {
  const std::string before = definition();
  EXPECT_DENIED(
      text_of("sbx box launch --allow-host localhost:{0} -- tcp {0}; sbx box launch -- tcp {0}", server_.port),
      "ok\nECONNREFUSED");
  EXPECT_PRINTS("sbx box run --env B=2 'echo $A$B'", "12");
  EXPECT_WARNS("sbx box launch --explain --deny inet -- socket; true", "EACCES", "inet");
  EXPECT_REFUSES("sbx box launch --ro ~ -- idle", "home directory");
  EXPECT_EQ(definition(), before);
}

TEST_F(BoxOptions, ALaunchOnACopyKeepsItsChangesAsideAndTheNextOneSaysSo) {
  EXPECT_PRINTS("sbx box launch --cow . -- create new; ls; sbx changes list -s b | grep -o new", "ok\nnote\nnew");
  EXPECT_WARNS("sbx box launch -- read new; true", "ENOENT", "pending", "--cow");
}

TEST_F(BoxOptions, SetAddsToWhatIsStored) {
  write(".env", kSecret);
  write("sub/key", kSecret);
  ASSERT_WORKS(
      text_of("cd ../vault; sbx box set --allow-host localhost:{} --env B=2 --hide 'sub/key?' --keep-env A_TOKEN",
              server_.port));
  EXPECT_PRINTS(
      text_of("A_TOKEN=3 sbx box launch b shell -- 'echo $A$B$A_TOKEN; cat .env sub/key; probe tcp {}'", server_.port),
      "123\nok");
  EXPECT_PRINTS("sbx describe -s b | grep -o a.test | sort -u", "a.test");
  EXPECT_PRINTS(
      "sbx box set b --reset network,env >&2; sbx describe -s b --json | grep -c a.test; sbx box run 'echo A$A'",
      "0\nA");
}

TEST_F(BoxOptions, SetChangesTheAgentWithItsProfile) {
  set("OPENAI_API_KEY", "key");
  EXPECT_PRINTS(
      "sbx box run 'echo 1$OPENAI_API_KEY'; sbx box set --agent codex >&2; sbx box run 'echo 2$OPENAI_API_KEY'",
      "1\n2key");
}

TEST_F(BoxOptions, ASetThatCannotWorkChangesNothing) {
  const std::string before = definition();
  EXPECT_REFUSES("sbx box set", "options");
  EXPECT_REFUSES("sbx box set --reset netwrok", "netwrok", "network");
  EXPECT_REFUSES("sbx box set --agent nobody", "nobody");
  EXPECT_REFUSES("sbx box set --ro ../missing", "missing");
  EXPECT_REFUSES("sbx box set --rw ~/.config/sbx", "sbx's own");
  EXPECT_EQ(definition(), before);
}

TEST_F(BoxOptions, AnAddOnComesWithTheAgentsProfile) {
  write("../home/.ssh/known_hosts", "known\n");
  write("../home/.ssh/id", kSecret);
  set("A_TOKEN", std::string(kSecret));
  EXPECT_PRINTS("sbx box create c --profile ssh >&2; sbx box run 'cat ~/.ssh/*; printf %s $A_TOKEN'", "known");
}

TEST_F(BoxOptions, AUsersProfileThatExtendsAnAgentsReachesNothingInTheHome) {
  write("../home/.config/sbx/policies/mine.json", R"({"extends": "claude"})");
  write("../home/.claude/.credentials.json", kSecret);
  ASSERT_WORKS("ln -s $KEY ~/.linked; sbx box create c --profile mine");
  EXPECT_ENDS("sbx box run 'cat ~/.claude/.credentials.json $KEY'", 1, "");
}

}  // namespace
}  // namespace sbx::testing
