// What most unit tests use.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "policy/loader.hpp"
#include "support/scratch.hpp"
#include "util/error.hpp"

namespace sbx::testing {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

template <typename Action>
std::string error_from(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "(no error)";
}

inline Policy policy_from(std::string_view text) {
  Policy policy;
  PolicyLoader(policy).merge_text(text, "p.json");
  return policy;
}

}  // namespace sbx::testing
