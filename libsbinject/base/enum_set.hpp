#pragma once

#include <cstdint>
#include <initializer_list>

namespace sbx {

// A set of up to 64 enumerators.
template <typename Enum>
class EnumSet {
 public:
  constexpr EnumSet() = default;
  constexpr EnumSet(Enum member) : bits_(uint64_t{1} << static_cast<unsigned>(member)) {}
  constexpr EnumSet(std::initializer_list<Enum> members) {
    for (Enum member : members) *this |= member;
  }
  static constexpr EnumSet from_bits(uint64_t bits) {
    EnumSet set;
    set.bits_ = bits;
    return set;
  }

  constexpr uint64_t bits() const { return bits_; }
  constexpr bool empty() const { return bits_ == 0; }
  constexpr bool has(EnumSet all) const { return (bits_ & all.bits_) == all.bits_; }
  constexpr bool has_any(EnumSet any) const { return (bits_ & any.bits_) != 0; }

  constexpr EnumSet& operator|=(EnumSet other) { return *this = *this | other; }
  constexpr EnumSet& operator-=(EnumSet other) { return *this = *this - other; }
  friend constexpr EnumSet operator|(EnumSet a, EnumSet b) { return from_bits(a.bits_ | b.bits_); }
  friend constexpr EnumSet operator&(EnumSet a, EnumSet b) { return from_bits(a.bits_ & b.bits_); }
  friend constexpr EnumSet operator-(EnumSet a, EnumSet b) { return from_bits(a.bits_ & ~b.bits_); }
  friend constexpr bool operator==(EnumSet a, EnumSet b) = default;

 private:
  uint64_t bits_ = 0;
};

}  // namespace sbx
