// The checks on which the other tests and CI rest can fail.
#include <gtest/gtest-spi.h>

#include "support/end_to_end.hpp"
#include "support/manual.hpp"

namespace sbx::testing {
namespace {

class Harness : public EndToEnd {
 protected:
  void copy_script(const std::string& name) { write(name, source_file("tests/support/" + name), 0755); }
};

TEST_F(Harness, AssertionsNeedTheStatusAndTheErrno) {
  EXPECT_FALSE(prints("echo a; exit 1", "a"));
  EXPECT_FALSE(ends("echo a; exit 1", 2, "a"));
  EXPECT_FALSE(ends("echo a; exit 1", 1, "b"));
  EXPECT_DENIED("probe read absent", "ENOENT");
  EXPECT_FALSE(denied("probe read absent", "EACCES"));
  EXPECT_FALSE(denied("probe read absent; true", "ENOENT"));
  EXPECT_FALSE(denied("false", ""));
  EXPECT_DIFFER("-p 'stdio inet'", "-p stdio", "socket", "EPERM");
  EXPECT_FALSE(differ("-p 'stdio inet'", "-p stdio", "socket", "EACCES"));
  EXPECT_FALSE(refuses("echo why >&2; exit 125", {"why"}));
}

TEST_F(Harness, ASnippetCannotHideARefusalOrACrash) {
  for (const char* script :
       {"sbx -v absent true | cat", "sbx -p stdio absent; true", "ulimit -c 0; sh -c 'kill -SEGV $$'; true",
        "LD_PRELOAD=$(find $PREFIX -name libsbinject.so) probe idle; true"}) {
    EXPECT_FALSE(prints(script, "")) << script;
    EXPECT_FALSE(works(script)) << script;
    EXPECT_NONFATAL_FAILURE(sh(script), "sbx refused");
  }
}

TEST_F(Harness, ASkipHasToBeExpectedForItsHostUserTestAndReason) {
  REQUIRE(programs("python3"));
  copy_script("skips.py");
  write("list", "# Why.\n\nnative root Suite.* needs a *\n");
  const auto check = [&](std::string_view who, std::string_view test, std::string_view reason) {
    write("log", text_of("[ RUN      ] {0}\na.cpp:1: Skipped\n{1}\n[  SKIPPED ] {0} (1 ms)\n[  SKIPPED ] {0}\n", test,
                         reason));
    return text_of("./skips.py list {} log", who);
  };
  EXPECT_PRINTS(check("native root", "Suite.A", "needs a user"), "");
  EXPECT_ENDS(check("guest root", "Suite.A", "needs a user"), 1,
              "unexpected skip on guest as root: Suite.A: needs a user");
  EXPECT_ENDS(check("native ordinary", "Suite.A", "needs a user"), 1,
              "unexpected skip on native as ordinary: Suite.A: needs a user");
  EXPECT_ENDS(check("native root", "Other.A", "needs a user"), 1,
              "unexpected skip on native as root: Other.A: needs a user");
  EXPECT_ENDS(check("native root", "Suite.A", "needs git"), 1, "unexpected skip on native as root: Suite.A: needs git");
  EXPECT_ENDS(check("native root", "Suite.A", ""), 1, "unexpected skip on native as root: Suite.A: ");
}

TEST_F(Harness, APackageThatBringsAServiceIsNotInstalled) {
  REQUIRE(programs("dpkg-deb"));
  copy_script("no_services.sh");
  write("p/DEBIAN/control",
        "Package: sbx-test-package\nVersion: 1\nArchitecture: all\nMaintainer: test\nDescription: test\n");
  const auto check = [&](const std::string& postinst) {
    write("p/DEBIAN/postinst", "#!/bin/sh\n" + postinst + '\n', 0755);
    return "dpkg-deb --build p p.deb >&2 || exit 2; echo p.deb | ./no_services.sh";
  };
  EXPECT_PRINTS(check("ldconfig # and no invoke-rc.d"), "");
  for (const char* line : {"deb-systemd-helper enable a.service", "deb-systemd-helper --user enable a.socket",
                           "update-rc.d a defaults", "invoke-rc.d a start", "systemctl --no-block start a"}) {
    EXPECT_ENDS(check(line), 1, "") << line;
  }
  top_.link("work/p/lib/systemd/system/multi-user.target.wants/a.service", "../a.service");
  EXPECT_ENDS(check(""), 1, "");
}

}  // namespace
}  // namespace sbx::testing
