#pragma once

#include <cerrno>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

#include "base/exit_status.hpp"
#include "base/status.hpp"
#include "util/format.hpp"

namespace sbx {

// Ends a command or a library call. The message is raw text: whoever prints it escapes it.
class Error : public std::runtime_error {
 public:
  enum class Cause : uint8_t { mistake, unenforceable, system };

  explicit Error(const std::string& message, Cause cause = Cause::mistake, int exit_status = kExitRefused)
      : std::runtime_error(message), cause_(cause), exit_status_(exit_status) {}

  Cause cause() const { return cause_; }
  int exit_status() const { return exit_status_; }

 private:
  Cause cause_;
  int exit_status_;
};

template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> pattern, Args&&... args) {
  throw Error(text_of<Args...>(pattern, std::forward<Args>(args)...));
}

// Unlike strerror, it is thread-safe and never allocates.
const char* error_text(int error);

std::string message_of(const Status& failure);

void require(const Status& status);

// For libc calls, which return -1 and set errno.
template <typename Result>
Result require(Result result, const char* action, const char* subject = nullptr) {
  if (result < 0) require(Status{action, subject, errno});
  return result;
}

}  // namespace sbx
