#include <sys/socket.h>

#include "support/end_to_end.hpp"
#include "support/listener.hpp"

namespace sbx::testing {
namespace {

class Paths : public EndToEnd {
 protected:
  void SetUp() override { REQUIRE(landlock()); }
};

TEST_F(Paths, EachLetterDecidesItsOperations) {
  EXPECT_DIFFER("-v r:.", "-v wxc:.", "read note", "EACCES");
  EXPECT_DIFFER("-v r:.", "-v r:note", "list .", "EACCES");
  EXPECT_DIFFER("-v l:.", "-v wxc:.", "list .", "EACCES");
  EXPECT_DIFFER("-v r:.", "-v l:.", "read note", "EACCES");
  EXPECT_DIFFER("-v w:.", "-v rxc:.", "write note", "EACCES");

  EXPECT_DIFFER("-v c:.", "-v rwx:.", "mkdir d", "EACCES");
  EXPECT_DIFFER("-v wc:.", "-v rwx:.", "create new", "EACCES");
  EXPECT_DIFFER("-v c:.", "-v rwx:.", "unlink new", "EACCES");
  ASSERT_WORKS("cp $PREFIX/bin/probe-static tool");
  EXPECT_DIFFER("-v rx:.", "-v rwc:.", "exec ./tool", "EACCES");
}

TEST_F(Paths, TextAndTimeAreAsOutside) {
  REQUIRE(namespaces());
  write("../preloaded", R"sh(eval "$(sbx env -v .)" && exec "$@")sh");
  for (const char* how : {"", "sbx -v .", "sbx -p 'stdio rpath' -v .", "sh ../preloaded"}) {
    const std::string launch = text_of("env LC_ALL=C.UTF-8 TZ=Asia/Tokyo {} ", how);
    EXPECT_PRINTS("printf '\\303\\251' | " + launch + "wc -m; " + launch + "date -d @0 +%H", "1\n09") << how;
  }
  EXPECT_PRINTS("sbx --private-root -v . probe read /etc/localtime; true",
                output_of("probe read /etc/localtime; true"));
  EXPECT_DENIED("sbx -v . probe read /usr/bin/env", "EACCES");
  EXPECT_DENIED("sbx -v . -v l:/usr/share/zoneinfo probe read /usr/share/zoneinfo/Asia/Tokyo", "EACCES");
  for (const char* hidden : {"/usr/share/zoneinfo", "/usr/share/zoneinfo/Asia", "/usr/share"})
    EXPECT_DENIED(text_of("sbx -v . --hide {} probe read /usr/share/zoneinfo/Asia/Tokyo", hidden), "EACCES");
  for (const char* options : {"-v . --hide /etc", "-v /etc --hide '/etc/local*'"})
    EXPECT_NE(sh(text_of("sbx {} probe read /etc/localtime", options)).out, "ok") << options;
}

TEST_F(Paths, ListingNeverBecomesReading) {
  REQUIRE(namespaces());
  write("../home/notes/a", kSecret);
  EXPECT_PRINTS("sbx --profile untrusted -v l:../vault probe each list ../vault read $KEY", "ok\nEACCES");
  EXPECT_PRINTS("sbx --private-root -v l:/ probe each list / stat $KEY", "ok\nENOENT");
  EXPECT_DENIED("sbx --profile claude -v l:~/notes probe read ~/notes/a", "ENOENT");
  EXPECT_REFUSES("sbx --profile untrusted -v l:~/notes probe read ~/notes/a", "listed and not read");
  EXPECT_PRINTS("eval \"$(sbx env -v l:.)\"; probe each list . read note", "ok\nEACCES");
}

TEST_F(Paths, ListingOnlyAdds) {
  REQUIRE(namespaces());
  write("kept/file", "");
  write(".git/HEAD", "");
  write(".git/hooks/hook", "");
  EXPECT_PRINTS("sbx -v r:kept -v l:kept probe read kept/file", "ok");
  EXPECT_DENIED("sbx --rw . --ro kept -v l:kept probe write kept/file", "EROFS");
  EXPECT_DENIED("sbx --project . -v l:.git/hooks probe write .git/hooks/hook", "EROFS");
  EXPECT_DENIED("sbx describe --json --rw . --ro kept -v l:kept >p.json; sbx --policy p.json probe write kept/file",
                "EROFS");
}

TEST_F(Paths, AReadableFileCannotBeEmptied) {
  EXPECT_PRINTS("sbx -v r:. probe read-truncate note; cat note", "EACCES\na note");
}

TEST_F(Paths, TruncationByNameIsHeldOrRefusedOutright) {
  EXPECT_PRINTS("sbx -v rxc:. probe truncate note; cat note", "EACCES\na note");
  EXPECT_ENDS("sbx -v w:. probe truncate note", landlock(3).empty() ? 0 : 1, landlock(3).empty() ? "ok" : "EACCES");
  EXPECT_PRINTS("echo x >note; sbx --system-ro -v w:. truncate -s 0 note && wc -c <note", "0");
}

TEST_F(Paths, FilesMoveOnlyBetweenGrants) {
  REQUIRE(landlock(2));
  ASSERT_WORKS("mkdir a b && touch a/f");
  EXPECT_DIFFER("-v c:a -v c:b", "-v c:a -v rw:b", "rename a/f b/f", "EACCES");
  EXPECT_DIFFER("--rw . --rw ../vault", "--rw .", "link $KEY mine", "EXDEV");
}

TEST_F(Paths, RulesFollowSymlinksButProgramsCannot) {
  ASSERT_WORKS("ln -s $KEY link");
  EXPECT_DIFFER("-v link", "-v .", "read link", "EACCES");
}

TEST_F(Paths, AMissingPathIsAnErrorUnlessMarked) {
  EXPECT_REFUSES("sbx -v absent echo ran", "absent", "-v 'r?:PATH'");
  EXPECT_REFUSES("sbx --ro absent echo ran", "absent", "-v 'rx?:PATH'");
  EXPECT_DENIED("sbx -v 'r?:absent' probe read note", "EACCES");
  EXPECT_PRINTS("sbx --rw new/deep probe create new/deep/f", "ok");
}

TEST_F(Paths, ADirectoryThatIsMadeUnderAFilesNameIsPointedOut) {
  EXPECT_WARNS("sbx --rw out.txt probe create out.txt/f", "ok", "out.txt a directory");
  EXPECT_PRINTS("sbx --rw out.txt --rw .cache --rw conf.d --rw node-22.1 --rw a.b/out echo ran 2>&1", "ran");
  EXPECT_PRINTS("touch log.txt; sbx --rw log.txt probe write log.txt 2>&1", "ok");
}

TEST_F(Paths, ARefusedLaunchCreatesNothing) {
  EXPECT_REFUSES("sbx --rw new -v absent echo ran", "absent");
  EXPECT_FALSE(exists("new"));
}

TEST_F(Paths, SystemIsReadOnlyAndEnoughToRunPrograms) {
  EXPECT_PRINTS("sbx --system-ro sh -c 'echo a | tr a b'", "b");
  EXPECT_DIFFER("--system-ro", "-v .", "list /etc", "EACCES");
  EXPECT_DIFFER("--system-ro --no-paths", "--system-ro", "read note", "EACCES");
}

TEST_F(Paths, ARuleForAClosedStreamGrantsNothing) {
  EXPECT_PRINTS("sbx --timeout 60 --system-ro -v /dev/stdin probe read note <note", "ok");
  EXPECT_DENIED("sbx --timeout 60 --system-ro -v /dev/stdin probe read note <&-", "EACCES");
}

TEST_F(Paths, StreamsCanBeReopenedInTheirOwnModeOnly) {
  EXPECT_PRINTS("sbx --system-ro sh -c 'cat /dev/stdin >/dev/stdout' <note >copy && cat copy", "a note");
  EXPECT_DENIED("sbx --system-ro probe write /dev/stdin <note", "EACCES");
  EXPECT_DENIED("sbx --system-ro probe read $KEY <../vault", "EACCES");
}

TEST_F(Paths, PromisesBringTheirFiles) {
  EXPECT_DIFFER("-p 'stdio rpath vminfo' -v .", "-p 'stdio rpath' -v .", "read /proc/meminfo", "EACCES");
  EXPECT_DIFFER("-p 'stdio rpath tty' -v .", "--deny inet -v .", "terminal", "EACCES");
}

TEST_F(Paths, AWriteGrantThatThePromisesForbidDrawsAWarning) {
  const Outcome outcome = sh("sbx -p 'stdio rpath' --rw . probe write note");
  EXPECT_ENDS(outcome, 1, "EACCES");
  EXPECT_NE(outcome.err.find("wpath cpath"), std::string::npos) << outcome;
}

TEST_F(Paths, AbstractSocketsOutsideAreClosed) {
  REQUIRE(landlock(6));
  const Fd server = listen_at('@' + top_.path(), SOCK_STREAM);
  EXPECT_DIFFER("-p 'stdio unix'", "-v .", "unix @$TOP", "EPERM");
}

TEST_F(Paths, SocketFilesNeedW) {
  REQUIRE(landlock(9));
  const Fd server = listen_at(at("socket"), SOCK_STREAM);
  EXPECT_DIFFER("-v w:socket", "-v r:.", "unix socket", "EACCES");
}

TEST_F(Paths, ThousandsOfRulesWork) {
  std::string rules;
  for (int index = 1; index < 3000; ++index) {
    rules += text_of(R"("{}": "r", )", write(text_of("inputs/{:0>60}", index), ""));
  }
  write("p.json", R"({"promises": "stdio rpath", "paths": {)" + rules + R"("note": "r"}})");
  EXPECT_PRINTS(text_of("sbx --policy p.json probe read inputs/{:0>60}", 2999), "ok");
  EXPECT_DENIED("sbx --policy p.json probe read p.json", "EACCES");
}

TEST_F(Paths, OddNamesStayText) {
  set("ODD", write("a b:c,\n$(d)\\${HOME}%\xff", ""));
  EXPECT_DIFFER("-v \"$ODD\"", "-v note", "read \"$ODD\"", "EACCES");
}

}  // namespace
}  // namespace sbx::testing
