#pragma once

#include <linux/filter.h>

#include <array>
#include <cstdint>
#include <span>

namespace sbx::seccomp {

// Builds a classic BPF program from its last instruction to its first. Jumps only go forward, so every target exists
// by the time it is needed and nobody counts offsets.
class Assembler {
 public:
  // An instruction, counted from the end of the program.
  using Label = uint16_t;

  void clear();

  Label give(uint32_t action);
  Label load(uint32_t offset, Label next);
  Label mask(uint32_t bits, Label next);
  Label branch(uint16_t comparison, uint32_t value, Label yes, Label no);

  // Empty if the program outgrew the buffer.
  std::span<const sock_filter> program() const;

 private:
  static constexpr size_t kCapacity = 1536;

  struct Return {
    Label first;
    Label latest;  // of its copies
  };

  Label emit(sock_filter instruction);
  Label statement(uint16_t code, uint32_t value, Label next);
  Label within_reach(Label target, size_t reach);
  size_t distance_to(Label target) const { return size_ - target; }
  const sock_filter& at(Label label) const { return code_[kCapacity - label]; }

  std::array<sock_filter, kCapacity> code_;  // left uninitialised: untouched pages cost nothing
  size_t size_ = 0;
  std::array<Return, 24> returns_;
  size_t return_count_ = 0;
  bool overflowed_ = false;
};

}  // namespace sbx::seccomp
