#include "seccomp/assembler.hpp"

#include <algorithm>

namespace sbx::seccomp {
namespace {

constexpr uint16_t kReturn = BPF_RET | BPF_K;
constexpr size_t kLongestBranch = 255;

// The kernel's JIT for x86 starts over while any jump shrinks to its short form. Those between these lengths shrink a
// few at a time, and each round costs a launch one percent.
constexpr size_t kSurelyShort = 9;
constexpr size_t kPossiblyShort = 18;

}  // namespace

void Assembler::clear() {
  size_ = return_count_ = 0;
  overflowed_ = false;
}

Assembler::Label Assembler::emit(sock_filter instruction) {
  if (size_ == kCapacity) {
    overflowed_ = true;
  } else {
    code_[kCapacity - ++size_] = instruction;
  }
  return static_cast<Label>(size_);
}

Assembler::Label Assembler::give(uint32_t action) {
  for (const Return& known : std::span(returns_.data(), return_count_)) {
    if (at(known.first).k == action) return known.first;
  }
  const Label label = emit({kReturn, 0, 0, action});
  if (return_count_ < returns_.size()) returns_[return_count_++] = {label, label};
  return label;
}

Assembler::Label Assembler::within_reach(Label target, size_t reach) {
  const bool is_return = at(target).code == kReturn;
  if (is_return && distance_to(target) <= kPossiblyShort) reach = std::min(reach, kSurelyShort);
  if (distance_to(target) <= reach) return target;
  if (!is_return) return emit({BPF_JMP | BPF_JA, 0, 0, static_cast<uint32_t>(distance_to(target))});

  // A distant return is repeated, and the copy serves those who follow.
  for (Return& known : std::span(returns_.data(), return_count_)) {
    if (at(known.first).k != at(target).k) continue;
    if (distance_to(known.latest) > reach) known.latest = emit(at(target));
    return known.latest;
  }
  return emit(at(target));
}

Assembler::Label Assembler::statement(uint16_t code, uint32_t value, Label next) {
  within_reach(next, 0);
  return emit({code, 0, 0, value});
}

Assembler::Label Assembler::load(uint32_t offset, Label next) {
  return statement(BPF_LD | BPF_W | BPF_ABS, offset, next);
}

Assembler::Label Assembler::mask(uint32_t bits, Label next) { return statement(BPF_ALU | BPF_AND | BPF_K, bits, next); }

Assembler::Label Assembler::branch(uint16_t comparison, uint32_t value, Label yes, Label no) {
  yes = within_reach(yes, kLongestBranch - 1);  // bringing `no` closer may add an instruction
  no = within_reach(no, kLongestBranch);
  return emit({static_cast<uint16_t>(BPF_JMP | comparison | BPF_K), static_cast<uint8_t>(distance_to(yes)),
               static_cast<uint8_t>(distance_to(no)), value});
}

std::span<const sock_filter> Assembler::program() const {
  if (overflowed_) return {};
  return {code_.data() + kCapacity - size_, size_};
}

}  // namespace sbx::seccomp
