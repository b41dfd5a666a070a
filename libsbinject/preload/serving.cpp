// The build for `serving`, which stands in front of libc's accept.
#include "confine/serving.hpp"

#include <cerrno>

#include "confine/apply.hpp"
#include "confine/environment.hpp"
#include "confine/stage_two.hpp"
#include "kernel/call.hpp"
#include "preload/entry.hpp"
#include "preload/narrowing.hpp"

// Weak, so that the library needs no particular libc.
extern "C" __attribute__((weak, visibility("default"))) void* dlsym(void* handle, const char* name);
#pragma weak __errno_location

namespace sbx {
namespace {

using Length = uint32_t;
using Accept = int (*)(int, void*, void*, int);

// Before 2.34, glibc has dlsym only for programs that link libdl.
int accept_without_libc(int socket, void* address, void* length, int flags) {
  const long result = kernel::call(SYS_accept4, socket, address, length, flags);
  if (result < 0) errno = static_cast<int>(-result);
  return result < 0 ? -1 : static_cast<int>(result);
}

Accept next_accept = accept_without_libc;
Accept next_accept4 = accept_without_libc;

void find_next(const char* name, Accept& next) {
  void* const found = &dlsym != nullptr ? dlsym(reinterpret_cast<void*>(-1L), name) : nullptr;  // RTLD_NEXT
  if (found != nullptr) next = reinterpret_cast<Accept>(found);
}

int accept_through(Accept next, int socket, void* address, void* length, int flags) {
  serving::narrow_once();
  if (address == nullptr || length == nullptr)
    return next(socket, address, reinterpret_cast<void*>(serving::kPass), flags);
  char room[serving::kPassMask + 1 + sizeof(Length)];
  char* const pass = room + ((serving::kPass - reinterpret_cast<uintptr_t>(room)) & serving::kPassMask);
  __builtin_memcpy(pass, length, sizeof(Length));
  const int result = next(socket, address, pass, flags);
  if (result >= 0) __builtin_memcpy(length, pass, sizeof(Length));
  return result;
}

}  // namespace

void start_injector(char** environment) {
  const char* const policy = find_variable(environment, wire::kVariable);
  if (policy != nullptr && !stage_two::is_handoff(policy))
    apply_whole_policy(policy, environment, exit_unless_ok, warn_of, Injector::serving);
  const char* const text = find_variable(environment, serving::kVariable);
  if (text == nullptr) exit_unless_ok({"confine this program: neither SBX_POLICY nor SBX_SERVING is set"});
  wire::Message message;
  if (!wire::decode_serving(text, message).ok()) exit_unless_ok({"read SBX_SERVING: it is malformed"});
  exit_unless_ok(serving::remember(text, environment));
  // Any other handoff is for the stage 2 that is loaded beside this.
  if (message.manner.in_memory) exit_unless_ok(stage_two::apply(policy != nullptr ? policy : "", environment));
  find_next("accept", next_accept);
  find_next("accept4", next_accept4);
}

}  // namespace sbx

extern "C" __attribute__((visibility("default"))) int accept(int socket, void* address, void* length) {
  return sbx::accept_through(sbx::next_accept, socket, address, length, 0);
}

extern "C" __attribute__((visibility("default"))) int accept4(int socket, void* address, void* length, int flags) {
  return sbx::accept_through(sbx::next_accept4, socket, address, length, flags);
}
