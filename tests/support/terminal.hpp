#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <string_view>

#include "support/process.hpp"

namespace sbx::testing {

// A program on a pseudo-terminal of its own, which does not echo.
class Terminal {
 public:
  explicit Terminal(Invocation invocation);

  void type(std::string_view keys) const;
  void resize(unsigned short rows, unsigned short columns) const;

  // Waits for the text, and forgets all up to its end.
  ::testing::AssertionResult shows(std::string_view text);

 private:
  Fd master_;
  Fd slave_;
  std::unique_ptr<Process> process_;
  std::string unread_;
};

}  // namespace sbx::testing
