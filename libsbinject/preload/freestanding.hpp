// Included before all else. Distributions define these, also by -Wp, which no -U outweighs, and each makes the headers
// call into a library that the injector must do without.
#pragma once

#undef _FORTIFY_SOURCE
#undef _GLIBCXX_ASSERTIONS
#undef _GLIBCXX_DEBUG
#undef _LIBCPP_HARDENING_MODE
// NOLINTBEGIN(bugprone-reserved-identifier)
#define _GLIBCXX_NO_ASSERTIONS 1
#define _LIBCPP_HARDENING_MODE _LIBCPP_HARDENING_MODE_NONE
#define _LIBCPP_VERBOSE_ABORT(...) __builtin_trap()
// NOLINTEND(bugprone-reserved-identifier)
