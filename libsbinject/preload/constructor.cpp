// The entry point of libsbinject.so.
#include "base/exit_status.hpp"
#include "confine/environment.hpp"
#include "kernel/fd.hpp"
#include "preload/entry.hpp"

// Weak, so that the library needs no particular libc.
extern "C" __attribute__((weak, visibility("default"))) char** environ;

namespace sbx {
namespace {

void put_printable(std::string_view text, TextWriter& out) {
  for (const char c : text) {
    if (c >= ' ' && c <= '~') {
      out.put(c);
    } else {
      out.put("\\x").put_hex_byte(static_cast<unsigned char>(c));
    }
  }
}

void put_error(int error, TextWriter& out) {
  if (error == ENOENT) {
    out.put(": no such file or directory");
  } else if (error == EACCES || error == EPERM) {
    out.put(": permission denied");
  } else if (error == ELOOP) {
    out.put(": it has become a link");
  } else if (error == ENOSYS || error == EOPNOTSUPP) {
    out.put(": this kernel does not offer it");
  } else if (error != 0) {
    out.put(": errno ").put_number(static_cast<uint64_t>(error));
  }
}

}  // namespace

void report(std::string_view prefix, const Status& status) {
  char buffer[1024];
  TextWriter line(buffer);
  line.put("libsbinject: ").put(prefix).put("cannot ").put(status.action);
  if (status.subject != nullptr) put_printable(status.subject, line.put(' '));
  put_error(status.error, line);
  const size_t length = line.text().size();
  buffer[length] = '\n';
  write_all(2, {buffer, length + 1});
}

void exit_unless_ok(const Status& status) {
  if (status.ok()) return;
  report("", status);
  kernel::exit_process(kExitRefused);
}

const char* required_policy(char** environment) {
  const char* const text = find_variable(environment, wire::kVariable);
  if (text == nullptr) exit_unless_ok({"confine this program: SBX_POLICY is not set"});
  return text;
}

// glibc passes the environment but has not set `environ` yet; musl passes nothing, and has.
__attribute__((constructor)) static void confine_before_main(int /*argc*/, char** /*argv*/, char** envp) {
  start_injector(&environ != nullptr && environ != nullptr ? environ : envp);
}

}  // namespace sbx
