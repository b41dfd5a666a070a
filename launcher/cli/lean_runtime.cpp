// Stand-ins for two parts of the static runtime, which every launch would pay for. They are weak, in case another
// runtime has to bring its own.
#include <cstdlib>

#include "cli/output.hpp"

// libstdc++'s brings a demangler, whose tables have to be relocated.
namespace __gnu_cxx {
[[gnu::weak]] void __verbose_terminate_handler() {
  sbx::cli::print_error("an error was not handled, which is a bug in sbx");
  std::abort();
}
}  // namespace __gnu_cxx

// glibc's reads /proc/self/exe, for the $ORIGIN of libraries that the launcher never loads. This means "unknown".
extern "C" [[gnu::weak]] const char* _dl_get_origin() { return reinterpret_cast<const char*>(-1); }
