// Hidden paths, and read-only ones beneath writable ones.
#include <sys/socket.h>

#include "support/end_to_end.hpp"
#include "support/listener.hpp"

namespace sbx::testing {
namespace {

class Hiding : public EndToEnd {
 protected:
  void SetUp() override {
    REQUIRE(namespaces() + landlock());
    write("a/b/.env", kSecret);
    write("a/keys/key", kSecret);
    write("a/keys/public/key", "public\n");
  }
};

TEST_F(Hiding, NothingIsReadListedOrChanged) {
  for (const char* rules : {"--rw .", "--private-tmp", "--private-root --rw ."}) {
    // What covers a hidden path is read-only, and has mode 0.
    for (const auto& [operation, error] : {std::pair{"read a/b/.env", "EACCES"},
                                           {"write a/b/.env", "EACCES"},
                                           {"chmod a/b/.env", "EROFS"},
                                           {"list a/keys", "EACCES"},
                                           {"read a/keys/key", "EACCES"}}) {
      EXPECT_DIFFER(rules, text_of("{} --hide a/keys --hide a/b/.env", rules), operation, error);
    }
  }
  for (const auto& [operation, error] :
       {std::pair{"create a/keys/new", "EACCES"}, {"link a/b/.env l", "EXDEV"}, {"rename a/keys a/k", "EBUSY"}}) {
    EXPECT_DIFFER("--rw .", "--rw . --hide a/keys --hide a/b/.env", operation, error);
  }
}

TEST_F(Hiding, GrantsFurtherDownStay) {
  EXPECT_ENDS("sbx --system-ro --rw . --hide a/keys -v a/keys/public cat a/keys/key a/keys/public/key", 1, "public");
  write("p.json", R"({"system": true, "paths": {".": "r"}, "hide": "./a/keys/public"})");
  EXPECT_DIFFER("--policy p.json -v a/keys/public", "--policy p.json", "read a/keys/public/key", "EACCES");
  EXPECT_DIFFER("--system-ro", "--system-ro --hide /etc", "list /etc", "EACCES");
}

TEST_F(Hiding, PatternsAreTheShells) {
  write(".env", kSecret);
  write(".cache/.env", "dot\n");
  write("a/x.pem", kSecret);
  write("a/ok.pem", "spared\n");
  EXPECT_ENDS("sbx --hide '**/.env' --hide '*/*.pem' --hide '!a/ok.pem' cat .env a/b/.env .cache/.env a/x.pem a/ok.pem",
              1, "dot\nspared");
}

TEST_F(Hiding, AWorkingDirectoryWithAStarIsNoPattern) {
  write("d*/f", "");
  write("dx/f", "other\n");
  EXPECT_PRINTS(
      "cd 'd*'; sbx describe --hide f --json >../p.json && sbx --policy ../p.json sh -c 'cat f || cat ../dx/f'",
      "other");
}

TEST_F(Hiding, ClosingADirectoryDoesNotGetAroundIt) {
  REQUIRE(ordinary_user());
  for (const char* rule : {"**/.env", "a/b/.env?"}) {
    EXPECT_PRINTS(text_of("chmod 0 a/b; sbx --hide '{}' sh -c 'chmod 755 a/b; cat a/b/.env || echo hidden'", rule),
                  "hidden");
  }
}

TEST_F(Hiding, AMissingPathIsRefusedUnlessMarkedAndLeavesNothing) {
  EXPECT_REFUSES("sbx --rw . --hide absent echo ran", "absent", "?");
  EXPECT_REFUSES("sbx --rw . -v r:absent echo ran", "absent", "?");
  EXPECT_PRINTS("sbx --hide 'absent?' --mask .absent true && ls -A . ~", ".:\na\nnote\n\n" + top_.at("home") + ":");
}

TEST_F(Hiding, ALinkToTheNullDeviceHidesNothing) {
  EXPECT_PRINTS("ln -s /dev/null ~/.history; sbx --mask .history probe write /dev/null", "ok");
}

TEST_F(Hiding, ASocketCannotBeReached) {
  const Fd server = listen_at(at("../vault/socket"), SOCK_STREAM);
  EXPECT_DIFFER("--private-tmp", "--hide ../vault", "unix ../vault/socket", "EACCES");
  // Where Landlock does not see sockets, a device covers it.
  EXPECT_DIFFER("-v rw:../vault", "-v . --hide ../vault/socket", "unix ../vault/socket",
                landlock(9).empty() ? "EACCES" : "ECONNREFUSED");
}

TEST_F(Hiding, AReadOnlyRuleNarrowsItsSubtree) {
  for (const char* operation : {"write a/keys/key", "create a/keys/new", "chmod a/keys/key", "unlink a/keys/key"}) {
    EXPECT_DIFFER("--rw .", "--rw . -v a/keys", operation, "EROFS");
  }
  EXPECT_PRINTS("sbx --rw . -v a/keys --rw a/keys/public probe create a/keys/public/new", "ok");
  EXPECT_PRINTS("sbx --rw . -v a/keys probe create a/new", "ok");
  EXPECT_REFUSES("lacking namespaces sbx --rw . -v a/keys echo ran", "a/keys");
}

TEST_F(Hiding, ItAlsoNarrowsWhatAPromiseGrants) {
  set("TMPDIR", at("a"));
  EXPECT_DIFFER("-p 'stdio rpath tmppath' -v note", "-p 'stdio rpath tmppath' -v a/keys", "write a/keys/key", "EROFS");
  EXPECT_DENIED("sbx -p 'stdio rpath tmppath' -v a/keys/public probe rename a/keys a/z", "EBUSY");
}

TEST_F(Hiding, ParentsCannotBeMovedAsideButFilesStillMove) {
  REQUIRE(landlock(2));
  for (const char* rules :
       {"--rw . -v a/keys/public", "--hide a/keys/public", "--private-root --rw . --hide a/keys/key"}) {
    EXPECT_DENIED(text_of("sbx {0} probe rename a z; sbx {0} probe rename a/keys a/z", rules), "EBUSY\nEBUSY");
    EXPECT_PRINTS(text_of("sbx {0} probe rename note a/keys/note; sbx {0} probe rename a/keys/note note", rules),
                  "ok\nok");
  }
}

}  // namespace
}  // namespace sbx::testing
