#include "observe/call.hpp"

#include <sys/resource.h>
#include <sys/uio.h>

#include <climits>

#include "util/error.hpp"
#include "util/files.hpp"
#include "util/format.hpp"
#include "util/strings.hpp"

namespace sbx::observe {

// It stops short at the end of a mapping.
std::string Call::bytes_at(size_t index, size_t length) const {
  std::string bytes(length, '\0');
  const iovec local{bytes.data(), length};
  const iovec remote{reinterpret_cast<void*>(arguments[index]), length};
  const ssize_t count = process_vm_readv(thread, &local, 1, &remote, 1, 0);
  if (count < 0 && errno == EPERM) fail("the memory of {} is closed to the launcher", status("Name"));
  bytes.resize(static_cast<size_t>(std::max<ssize_t>(count, 0)));
  return bytes;
}

std::string Call::string_at(size_t index) const {
  for (const size_t length : {size_t{256}, size_t{PATH_MAX}}) {
    const std::string bytes = bytes_at(index, length);
    if (const size_t end = bytes.find('\0'); end != std::string::npos) return bytes.substr(0, end);
  }
  return {};
}

std::string Call::proc(std::string_view name) const { return text_of("/proc/{}/{}", thread, name); }

std::string Call::file_at(size_t index) const {
  return link_target_at(AT_FDCWD, proc(text_of("fd/{}", number_at(index))));
}

std::string Call::status(std::string_view key) const {
  const std::string text = '\n' + read_small_file(proc("status")).value_or("");
  const size_t line = text.find(text_of("\n{}:", key));
  if (line == std::string::npos) return {};
  std::string_view rest = std::string_view(text).substr(line + key.size() + 2);
  return std::string(trim(take_field(rest, "\n")));
}

pid_t Call::process() const {
  return static_cast<pid_t>(parse_number(status("Tgid"), INT_MAX).value_or(static_cast<uint64_t>(thread)));
}

bool is_only_tried(const Call& call, uint8_t outcome) {
  constexpr auto kTried = kernel::SyscallSet::of("ioctl wait4 waitid pkey_alloc socket openat2 clone3 io_uring_setup");
  constexpr auto kLimits = kernel::SyscallSet::of("prlimit64 setrlimit");
  if (outcome == seccomp::kViolation) return false;
  return kTried.has(call.id) || (kLimits.has(call.id) && call.number_at(call.is("setrlimit") ? 0 : 1) == RLIMIT_NOFILE);
}

}  // namespace sbx::observe
