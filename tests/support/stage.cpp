#include "support/stage.hpp"

#include "host/local.hpp"
#include "support/process.hpp"
#include "support/scratch.hpp"
#include "util/environment.hpp"
#include "util/error.hpp"

namespace sbx::testing {
namespace {

std::string make_stage() {
  if (auto ready = variable("SBX_TEST_STAGE")) return *ready;
  static const Scratch kHolder;
  const std::vector<std::string> command{SBX_SOURCE_DIR "/tests/support/stage.sh", SBX_BUILD_DIR, SBX_PREFIX,
                                         kHolder.at("prefix")};
  const Outcome outcome = Process({command, Environment::of_this_process().entries()}).finish();
  if (outcome.status != 0) fail("cannot install sbx for the tests: {}{}", outcome.out, outcome.err);
  return command.back();
}

// The build directory may be closed to the user who runs the tests. Links spare copying a gigabyte, where they can.
std::string copy_npm_packages() {
  const std::string installed = SBX_SOURCE_DIR "/build/npm";
  const std::vector<std::string> command{"/bin/sh", "-c", R"(cp -RPl "$0" "$1" || { rm -rf "$1"; cp -RP "$0" "$1"; })",
                                         installed, staged_prefix() + "-npm"};
  const Outcome outcome = Process({command, Environment::of_this_process().entries()}).finish();
  if (outcome.status != 0) fail("the agents are missing; ./dev test installs them: {}", outcome.err);
  return command.back();
}

}  // namespace

const std::string& staged_npm_packages() {
  static const std::string kPrefix = copy_npm_packages();
  return kPrefix;
}

const std::string& staged_prefix() {
  static const std::string kPrefix = make_stage();
  return kPrefix;
}

}  // namespace sbx::testing
