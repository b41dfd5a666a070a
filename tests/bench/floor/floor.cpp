// floor LIBRARY COMMAND...: the kernel's share of a two-stage launch. It reads no policy and plans nothing; its layers
// are as large as sbx's, but its filters allow everything.
#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cstdlib>

#include "landlock/ruleset.hpp"
#include "seccomp/filter.hpp"

namespace {

using sbx::seccomp::Assembler;
namespace landlock = sbx::landlock;

bool add_landlock_layer() {
  landlock::Ruleset layer;
  if (!layer.create({landlock::supported_by(1).fs, 0, 0}).ok()) return false;
  for (const char* path : {"/usr", "/etc", "/lib", "/bin", "/dev", "."}) {
    const sbx::Fd directory(open(path, O_PATH | O_CLOEXEC));
    if (layer.allow_beneath(directory.get(), landlock::kReadFile | landlock::kExecute) < 0) return false;
  }
  return landlock::enforce(layer.take_fd().get()).ok();
}

// The load keeps the assembler from merging the leaves.
Assembler::Label dispatch(Assembler& code, uint32_t first, uint32_t count) {
  if (count <= 8) return code.load(offsetof(seccomp_data, nr), code.give(SECCOMP_RET_ALLOW));
  const auto upper = dispatch(code, first + count / 2, count / 2);
  return code.branch(BPF_JGE, first + count / 2, upper, dispatch(code, first, count / 2));
}

bool add_filter(uint32_t calls) {
  Assembler code;
  code.load(offsetof(seccomp_data, nr), dispatch(code, 0, calls));
  return sbx::seccomp::install(code.program()).ok();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc >= 3 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && add_landlock_layer() && add_filter(512) &&
      add_landlock_layer() && add_filter(64) && setenv("LD_PRELOAD", argv[1], 1) == 0) {
    execv(argv[2], argv + 2);
  }
  return 1;
}
