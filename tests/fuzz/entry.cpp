#include <cstdlib>

#include "fuzz/target.hpp"

// No finding may depend on who runs the fuzzer.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  clearenv();
  return setenv("HOME", "/nonexistent/home", 1);
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  try {
    sbx::fuzz::feed({data, size});
  } catch (const sbx::Error& error) {
    sbx::fuzz::expect(*error.what() != '\0', "an error names its cause");
  }
  return 0;
}
