#pragma once

namespace sbx {

// The outcome of a step that may not allocate. The strings are literals, or live as long as the plan they came from.
struct [[nodiscard]] Status {
  const char* action = nullptr;   // completes "cannot ..."; null on success
  const char* subject = nullptr;  // usually a path
  int error = 0;                  // an errno, or 0 where the action says it all

  constexpr bool ok() const { return action == nullptr; }
};

// Turns the result of a raw system call, which is a negated errno on failure, into a Status.
constexpr Status check(long result, const char* action, const char* subject = nullptr) {
  return result < 0 ? Status{action, subject, static_cast<int>(-result)} : Status{};
}

}  // namespace sbx

#define SBX_TRY(expression)                                            \
  do {                                                                 \
    if (::sbx::Status tried = (expression); !tried.ok()) return tried; \
  } while (false)
