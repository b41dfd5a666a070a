#pragma once

#include "support/end_to_end.hpp"

namespace sbx::testing {

// The working directory is a repository with one commit on main, of `note` and `src/a`.
class InRepository : public EndToEnd {
 protected:
  void SetUp() override {
    REQUIRE(namespaces() + landlock() + programs("git"));
    write("../home/.gitconfig",
          "[init]\ndefaultBranch = main\n[protocol \"file\"]\nallow = always\n[advice]\ndetachedHead = no\n");
    write("src/a", "a\n");
    ASSERT_WORKS("git init -q && git add . && git commit -qm first");
  }

  // `save FILE` commits a line to that file, with the file's name as the message.
  static std::string with_helpers(const std::string& script) {
    return "set -e; save() { echo \"$1\" >>\"$1\"; git add \"$1\"; git commit -qm \"$1\"; }\n" + script;
  }

  // The pauses let the clock of the files tick.
  void inside(const std::string& script, const std::string& options = "--cow .") {
    write("../script", with_helpers(script));
    ASSERT_WORKS(text_of("sleep 0.01; sbx {} sh $TOP/script && sleep 0.01", options));
  }
  void on_host(const std::string& script) { ASSERT_WORKS(with_helpers(script)); }

  // Without the commits' ids.
  std::string listed() const {
    return output_of("sbx changes list | sed -E 's/^commit +[0-9a-f]+/commit/' | tr -s ' '");
  }
};

}  // namespace sbx::testing
