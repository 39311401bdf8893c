// Logic, shifts and bit fields.
#include <algorithm>
#include <bit>

#include "sim/isa/decoder.hpp"

namespace ptxbind::sim {
namespace {

template <class T>
constexpr u32 width = 8 * sizeof(T);

u64 low_bits(u32 count) { return count >= 64 ? ~u64{0} : (u64{1} << count) - 1; }

template <class T>
T shift_right(T value, u32 count) {
  if (count < width<T>) return static_cast<T>(value >> count);
  return std::is_signed_v<T> ? static_cast<T>(value >> (width<T> - 1)) : T{0};
}

template <class T>
u64 extract_field(T value, u32 position, u32 length) {
  if (length == 0) return 0;
  const u64 shifted = to_bits(shift_right(value, position));
  const bool is_negative = std::is_signed_v<T> && (shifted >> std::min(length - 1, 63U) & 1) != 0;
  return is_negative ? shifted | ~low_bits(length) : shifted & low_bits(length);
}

u64 insert_field(u64 field, u64 base, u32 position, u32 length) {
  if (position >= 64) return base;
  const u64 mask = low_bits(length) << position;
  return (base & ~mask) | (field << position & mask);
}

/// The position of the highest bit that is not a sign bit; -1 if there is none.
template <class T>
s32 highest_bit(T value) {
  const u64 bits = to_bits(value);
  return 63 - std::countl_zero(std::is_signed_v<T> && bits >> 63 != 0 ? ~bits : bits);
}

template <class T>
T reverse(T value) {
  T reversed = 0;
  for (u32 bit = 0; bit < width<T>; ++bit) reversed = reversed << 1 | (value >> bit & 1);
  return reversed;
}

u32 find_nth_set(u32 mask, u32 base, s32 offset) {
  if (offset == 0) return base < 32 && (mask >> base & 1) != 0 ? base : ~0U;
  const s32 step = offset > 0 ? 1 : -1;
  for (u32 position = base; position < 32; position += step) {
    if ((mask >> position & 1) != 0 && (offset -= step) == 0) return position;
  }
  return ~0U;
}

u64 joined(u32 low, u32 high) { return u64{high} << 32 | low; }

/// Each nibble of `selectors` picks one of eight bytes; its top bit asks for that byte's sign instead.
u32 permute(u32 a, u32 b, u32 selectors) {
  u32 result = 0;
  for (int i = 0; i < 4; ++i, selectors >>= 4) {
    const auto byte = static_cast<s8>(joined(a, b) >> 8 * (selectors & 7));
    result |= u32{static_cast<u8>((selectors & 8) != 0 ? byte >> 7 : byte)} << 8 * i;
  }
  return result;
}

template <u64 four_selectors>
void define_permutation(InstructionSet& set, const std::string& mode) {
  set.define("prmt.b32." + mode, [](u32 a, u32 b, u32 c) {
    return permute(a, b, static_cast<u32>(four_selectors >> 16 * (c & 3)));
  });
}

u32 look_up(u32 a, u32 b, u32 c, u32 table) {
  u32 result = 0;
  for (u32 row = 0; row < 8; ++row) {
    if ((table >> row & 1) != 0)
      result |= ((row & 4) != 0 ? a : ~a) & ((row & 2) != 0 ? b : ~b) & ((row & 1) != 0 ? c : ~c);
  }
  return result;
}

void define_logic(InstructionSet& set, const std::string& type) {
  set.define("and." + type, [](u64 a, u64 b) { return a & b; });
  set.define("or." + type, [](u64 a, u64 b) { return a | b; });
  set.define("xor." + type, [](u64 a, u64 b) { return a ^ b; });
  set.define("not." + type, [](u64 a) { return ~a; });
}

template <class T>
void define_bit_operations(InstructionSet& set) {
  set.define_for<T>("shr", [](T a, u32 count) { return shift_right(a, count); });
  if constexpr (std::is_unsigned_v<T>) {
    define_logic(set, type_name<T>());
    set.define_for<T>("shl", [](u64 a, u32 count) { return count < 64 ? a << count : 0; });
    set.define_for<T>("cnot", [](T a) { return a == 0; });
  }
  if constexpr (sizeof(T) >= 4) {
    set.define_for<T>("bfe", [](T a, u8 position, u8 length) { return extract_field(a, position, length); });
    set.define_for<T>("bfind", [](T a) { return highest_bit(a); });
    set.define_for<T>("bfind.shiftamt",
                      [](T a) { return highest_bit(a) < 0 ? ~0U : width<T> - 1 - highest_bit(a); });
  }
  if constexpr (sizeof(T) >= 4 && std::is_unsigned_v<T>) {
    set.define_for<T>(
        "bfi", [](u64 a, u64 b, u8 position, u8 length) { return insert_field(a, b, position, length); });
    set.define_for<T>("popc", [](T a) { return std::popcount(a); });
    set.define_for<T>("clz", [](T a) { return std::countl_zero(a); });
    set.define_for<T>("brev", [](T a) { return reverse(a); });
  }
  if constexpr (sizeof(T) == 4) {
    set.define_for<T>("szext.clamp", [](T a, u32 length) { return extract_field(a, 0, length); });
    set.define_for<T>("szext.wrap", [](T a, u32 length) { return extract_field(a, 0, length % 32); });
  }
}

}  // namespace

void define_bits(InstructionSet& set) {
  define_logic(set, "pred");
  for_each_integer_type([&]<class T>(T) { define_bit_operations<T>(set); });

  set.define("shf.l.clamp.b32",
             [](u32 a, u32 b, u32 count) { return joined(a, b) << std::min(count, 32U) >> 32; });
  set.define("shf.l.wrap.b32", [](u32 a, u32 b, u32 count) { return joined(a, b) << count % 32 >> 32; });
  set.define("shf.r.clamp.b32", [](u32 a, u32 b, u32 count) { return joined(a, b) >> std::min(count, 32U); });
  set.define("shf.r.wrap.b32", [](u32 a, u32 b, u32 count) { return joined(a, b) >> count % 32; });
  set.define("bmsk.clamp.b32",
             [](u32 position, u32 length) { return insert_field(~u64{0}, 0, position, length); });
  set.define("bmsk.wrap.b32",
             [](u32 position, u32 length) { return insert_field(~u64{0}, 0, position % 32, length % 32); });
  set.define("fns.b32", [](u32 mask, u32 base, s32 offset) { return find_nth_set(mask, base, offset); });
  set.define("lop3.b32", [](u32 a, u32 b, u32 c, u32 table) { return look_up(a, b, c, table); });

  set.define("prmt.b32", [](u32 a, u32 b, u32 selectors) { return permute(a, b, selectors); });
  define_permutation<0x6543'5432'4321'3210>(set, "f4e");
  define_permutation<0x0123'7012'6701'5670>(set, "b4e");
  define_permutation<0x3333'2222'1111'0000>(set, "rc8");
  define_permutation<0x3333'3222'3211'3210>(set, "ecl");
  define_permutation<0x3210'2210'1110'0000>(set, "ecr");
  define_permutation<0x3232'1010'3232'1010>(set, "rc16");
}

}  // namespace ptxbind::sim
