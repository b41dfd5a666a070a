#pragma once

#include <string>

namespace sbx::testing {

// An installation that was moved from its prefix, with the probes in its bin/. Any user can run it. It is made on
// first use, unless SBX_TEST_STAGE names one.
const std::string& staged_prefix();

// The prefix of the real agents and husky.
const std::string& staged_npm_packages();

}  // namespace sbx::testing
