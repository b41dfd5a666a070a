// For tests of a sandbox that runs while other commands talk to it.
#pragma once

#include <unistd.h>

#include "support/end_to_end.hpp"

namespace sbx::testing {

class WithRunningSandbox : public EndToEnd {
 protected:
  // Sandboxes are found by user and network, so tests that run side by side would see each other's. `$NAME` is this
  // one's.
  WithRunningSandbox() { set("NAME", name_); }

  // It has the probes, and runs `script` before it waits.
  std::unique_ptr<Process> launch(std::string_view options, std::string_view script = "true") {
    auto launcher =
        start(text_of("exec sbx-launch --name $NAME {} sh -c '{}; touch up; exec sleep 1000'", options, script));
    EXPECT_TRUE(eventually([&] { return exists("up"); })) << options;
    unlink(at("up").c_str());
    return launcher;
  }

  static constexpr const char* kUntrusted = "--profile untrusted --ro $PREFIX";

  const std::string name_ = text_of("test-{}-{}", getpid(), ++count_);

 private:
  static inline int count_ = 0;
};

}  // namespace sbx::testing
