#include "support/bpf.hpp"

#include <cstring>

#include "util/error.hpp"

namespace sbx::testing {

FilterRun interpret(std::span<const sock_filter> program, const seccomp_data& data) {
  FilterRun run;
  uint32_t accumulator = 0;
  for (size_t next = 0; next < program.size();) {
    const sock_filter step = program[next++];
    ++run.steps;
    switch (step.code) {
      case BPF_LD | BPF_W | BPF_ABS:
        if (step.k % 4 != 0 || step.k >= sizeof data) fail("a load from offset {}", step.k);
        std::memcpy(&accumulator, reinterpret_cast<const char*>(&data) + step.k, sizeof accumulator);
        run.read_arguments |= step.k >= offsetof(seccomp_data, instruction_pointer);
        break;
      case BPF_ALU | BPF_AND | BPF_K: accumulator &= step.k; break;
      case BPF_JMP | BPF_JA: next += step.k; break;
      case BPF_JMP | BPF_JEQ | BPF_K: next += accumulator == step.k ? step.jt : step.jf; break;
      case BPF_JMP | BPF_JGE | BPF_K: next += accumulator >= step.k ? step.jt : step.jf; break;
      case BPF_JMP | BPF_JGT | BPF_K: next += accumulator > step.k ? step.jt : step.jf; break;
      case BPF_JMP | BPF_JSET | BPF_K: next += (accumulator & step.k) != 0 ? step.jt : step.jf; break;
      case BPF_RET | BPF_K: run.action = step.k; return run;
      default: fail("the instruction {:#x} is not one that the kernel can cache", step.code);
    }
  }
  fail("the filter ran off its end");
}

}  // namespace sbx::testing
