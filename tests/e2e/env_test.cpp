// `sbx-launch env`, and the library on its own.
#include "support/end_to_end.hpp"

namespace sbx::testing {
namespace {

class Variables : public EndToEnd {
 protected:
  void SetUp() override { REQUIRE(landlock()); }

  static std::string with(std::string_view options, std::string_view command) {
    return text_of("v=$(sbx env {}) && eval \"$v\" && {}", options, command);
  }
};

TEST_F(Variables, AloneTheyApplyPromisesAndPaths) {
  EXPECT_DENIED(with("-p 'stdio rpath' -v .", "probe read note; probe read $KEY; probe socket"), "ok\nEACCES\nEPERM");
  EXPECT_ENDS(with("-p stdio", "printenv SBX_POLICY LD_PRELOAD"), 1, "");
}

TEST_F(Variables, APathThatAppearsLaterIsGranted) {
  EXPECT_PRINTS(with("-v 'r?:later' --rw made", "echo >later; probe read later; probe create made/f"), "ok\nok");
}

TEST_F(Variables, APathThatHasGoneStopsTheProgram) {
  EXPECT_REFUSES("v=$(sbx env -v note) || exit 1; rm note; eval \"$v\"; probe idle", "note");
}

TEST_F(Variables, OddPathsStayText) {
  set("ODD", write("a b%s$(id)'\"\n\\", ""));
  EXPECT_DENIED(with("-v \"$ODD\"", "probe read \"$ODD\"; probe read note"), "ok\nEACCES");
  set("MOVED", at("p%d$x'q"));
  EXPECT_DENIED("cp -r $PREFIX \"$MOVED\"; eval \"$(\"$MOVED/bin/sbx\" env -p stdio)\"; probe read note", "EPERM");
  EXPECT_WORKS("\"$MOVED/bin/sbx\" env -p stdio --format supervisord | grep -F 'p%%d$x'");
  EXPECT_PRINTS("sbx env -p stdio --format systemd -- probe 'a b%$\"' ';' | sed 's/.*probe //'", R"("a b%%$$\"" ";")");
}

TEST_F(Variables, WhatNeedsTheLauncherIsRefusedByName) {
  for (const auto& [flags, key] : {std::pair{"--private-tmp", "private_tmp"},
                                   {"--hide note", "hide"},
                                   {"--no-network", "network"},
                                   {"--uid 1", "uid"},
                                   {"--timeout 1", "limits"},
                                   {"--clear-env", "env"},
                                   {"--rw . -v note", "read-only"}}) {
    EXPECT_REFUSES(text_of("sbx env --best-effort -p stdio {}", flags), key, "launcher");
  }
}

TEST_F(Variables, AProgramThatWouldIgnoreThemIsRefused) {
  EXPECT_WORKS("sbx env -p stdio -- probe");
  EXPECT_REFUSES("sbx env -p stdio -- probe-static", "static");
  EXPECT_REFUSES("cp $PREFIX/bin/probe suid; chmod u+s suid; sbx env -p stdio -- ./suid", "setuid");
  EXPECT_REFUSES("sbx env -p stdio --json --format sh", "either");
}

TEST_F(Variables, APolicyTooLargeForThemIsRefused) {
  std::string rules;
  for (int index = 0; index < 2000; ++index) rules += text_of(R"("/absent/{:0>80}": "r?", )", index);
  write("p.json", R"({"paths": {)" + rules + R"(".": "r"}})");
  EXPECT_REFUSES("sbx env --policy p.json", "128 KiB");
}

TEST_F(Variables, AMissingLayerStopsTheProgram) {
  EXPECT_REFUSES("lacking landlock env $(sbx env -v . | cut -d' ' -f2-) probe idle", "Landlock");
  EXPECT_PRINTS("lacking landlock env $(sbx env -v . --best-effort | cut -d' ' -f2-) probe idle", "ok");
  EXPECT_DENIED("lacking landlock env $(sbx env -p stdio -v . --best-effort | cut -d' ' -f2-) probe socket", "EPERM");
}

}  // namespace
}  // namespace sbx::testing
