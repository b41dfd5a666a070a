// Runs shell snippets against an installed sbx, in a tree of the test's own:
//
//   $TOP/work      the working directory, with the file `note` ("a note")
//   $TOP/home      $HOME
//   $TOP/vault/key $KEY, which no test grants unless it says so; printing its content fails the test
//
// Root runs them as an ordinary user, or as itself with SBX_TEST_USER=root. `sbx` is short for sbx-launch.
//
// A pipeline or a `;` hides sbx's status, so an error line from sbx fails the test unless a refusal is expected. A
// snippet therefore leaves sbx's standard error alone.
#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "support/process.hpp"
#include "support/scratch.hpp"
#include "util/format.hpp"

namespace sbx::testing {

inline constexpr std::string_view kSecret = "the-secret-itself";

class EndToEnd : public ::testing::Test {
 protected:
  using Verdict = ::testing::AssertionResult;

  EndToEnd();

  // Paths are relative to the working directory.
  std::string at(std::string_view name) const;
  std::string write(std::string_view name, std::string_view content, mode_t mode = 0644) const;
  std::string read(std::string_view name) const;
  bool exists(std::string_view name) const;
  void set(const std::string& name, const std::string& value);

  Invocation invocation(const std::string& script) const;
  std::unique_ptr<Process> start(const std::string& script) const;
  Outcome sh(const std::string& script) const;
  // The same, but sbx may refuse.
  Outcome sh_or_refusal(const std::string& script) const;
  // What a snippet prints. It has to succeed.
  std::string output_of(const std::string& script) const;

  Verdict works(const std::string& script) const;
  Verdict prints(const std::string& script, std::string_view expected) const;
  // The status is minus the signal, if one ended it. With 124 to 127, which are sbx's own, sbx may say why.
  Verdict ends(const std::string& script, int status, std::string_view expected) const;
  static Verdict ends(const Outcome& outcome, int status, std::string_view expected);
  // The snippet ends with a probe that fails, so the last expected line is an errno's name.
  Verdict denied(const std::string& script, std::string_view expected) const;
  // Nothing ran, the status was 125, and sbx gave a message that has all of these.
  Verdict refuses(const std::string& script, std::initializer_list<std::string_view> words) const;
  // It succeeded and printed that, and sbx gave a warning that has all of these.
  Verdict warns(const std::string& script, std::string_view expected,
                std::initializer_list<std::string_view> words) const;
  // The probe's operation succeeds with the first options, and the kernel refuses it with the second, by that errno.
  Verdict differ(const std::string& allowing, const std::string& denying, const std::string& operation,
                 std::string_view error) const;

  // Why the test cannot run here, or nothing. For REQUIRE.
  std::string landlock(int abi = 1) const;
  std::string namespaces() const;
  std::string programs(std::string_view names) const;
  std::string ordinary_user() const;
  // From here on, snippets run as root.
  std::string become_root();

  std::optional<uid_t> user_;
  Scratch top_;

 private:
  std::vector<std::string> environment_;
};

}  // namespace sbx::testing

#define REQUIRE(lack) \
  if (const std::string reason = (lack); !reason.empty()) GTEST_SKIP() << reason

#define EXPECT_WORKS(script) EXPECT_TRUE(works(script))
#define ASSERT_WORKS(script) ASSERT_TRUE(works(script))
#define EXPECT_PRINTS(script, expected) EXPECT_TRUE(prints(script, expected))
#define EXPECT_ENDS(script, status, expected) EXPECT_TRUE(ends(script, status, expected))
#define EXPECT_DENIED(script, expected) EXPECT_TRUE(denied(script, expected))
#define EXPECT_REFUSES(script, ...) EXPECT_TRUE(refuses(script, {__VA_ARGS__}))
#define EXPECT_WARNS(script, expected, ...) EXPECT_TRUE(warns(script, expected, {__VA_ARGS__}))
#define EXPECT_SAYS(text, part) EXPECT_PRED_FORMAT2(::testing::IsSubstring, std::string(part), std::string(text))
#define EXPECT_DIFFER(allowing, denying, operation, error) EXPECT_TRUE(differ(allowing, denying, operation, error))
