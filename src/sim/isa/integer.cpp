// Integer arithmetic. Sums and low products are computed unsigned, where they wrap as PTX asks.
#include <algorithm>
#include <cstdlib>
#include <limits>

#include "sim/isa/decoder.hpp"

namespace ptxbind::sim {
namespace {

/// The integer of twice the width.
template <class T>
using Wide =
    std::conditional_t<sizeof(T) == 8, std::conditional_t<std::is_signed_v<T>, __int128_t, __uint128_t>,
                       std::conditional_t<std::is_signed_v<T>, s64, u64>>;

template <class T>
T high_product(T a, T b) {
  return static_cast<T>(Wide<T>{a} * b >> 8 * sizeof(T));
}

s32 saturate(s64 value) {
  return static_cast<s32>(
      std::clamp<s64>(value, std::numeric_limits<s32>::min(), std::numeric_limits<s32>::max()));
}

// PTX leaves division by zero to the machine. These are an H100's answers.
template <class T>
T divide(T a, T b) {
  if (b == 0) return static_cast<T>(-1);
  if (std::is_signed_v<T> && b == static_cast<T>(-1)) return static_cast<T>(0 - to_bits(a));
  return static_cast<T>(a / b);
}

template <class T>
T remainder(T a, T b) {
  if (b == 0) return static_cast<T>(-1);
  if (std::is_signed_v<T> && b == static_cast<T>(-1)) return 0;
  return static_cast<T>(a % b);
}

// The low bits of these do not depend on the width or the sign, so one handler serves every type.
void define_wrapping(InstructionSet& set, const std::string& type) {
  set.define("add." + type, [](u64 a, u64 b) { return a + b; });
  set.define("sub." + type, [](u64 a, u64 b) { return a - b; });
  set.define("mul.lo." + type, [](u64 a, u64 b) { return a * b; });
  set.define("mad.lo." + type, [](u64 a, u64 b, u64 c) { return a * b + c; });
  set.define("neg." + type, [](u64 a) { return 0 - a; });
}

template <class T>
void define_sized_integers(InstructionSet& set) {
  define_wrapping(set, type_name<T>());
  set.define_for<T>("mul.hi", [](T a, T b) { return high_product(a, b); });
  set.define_for<T>("mad.hi", [](T a, T b, u64 c) { return to_bits(high_product(a, b)) + c; });
  set.define_for<T>("div", [](T a, T b) { return divide(a, b); });
  set.define_for<T>("rem", [](T a, T b) { return remainder(a, b); });
  set.define_for<T>("min", [](T a, T b) { return std::min(a, b); });
  set.define_for<T>("max", [](T a, T b) { return std::max(a, b); });
  set.define_for<T>("sad",
                    [](T a, T b, u64 c) { return to_bits(std::max(a, b)) - to_bits(std::min(a, b)) + c; });
  if constexpr (std::is_signed_v<T>)
    set.define_for<T>("abs", [](T a) { return a < 0 ? 0 - to_bits(a) : to_bits(a); });
  if constexpr (sizeof(T) < 8) {
    set.define_for<T>("mul.wide", [](T a, T b) { return to_bits(a) * to_bits(b); });
    set.define_for<T>("mad.wide", [](T a, T b, u64 c) { return to_bits(a) * to_bits(b) + c; });
  }
}

template <class T>
u64 product24(T a, T b) {
  const auto low24 = [](T value) { return to_bits(static_cast<T>(static_cast<u32>(value) << 8) >> 8); };
  return low24(a) * low24(b);
}

template <class T>
void define_24_bit(InstructionSet& set) {
  set.define_for<T>("mul24.lo", [](T a, T b) { return product24(a, b); });
  set.define_for<T>("mul24.hi", [](T a, T b) { return product24(a, b) >> 16; });
  set.define_for<T>("mad24.lo", [](T a, T b, u64 c) { return product24(a, b) + c; });
  set.define_for<T>("mad24.hi", [](T a, T b, u64 c) { return (product24(a, b) >> 16) + c; });
}

/// The sum of the products of `a`'s fields, of type `A`, with as many bytes of `b`.
template <class A, class B>
u64 dot(u32 a, u32 b) {
  u64 sum = 0;
  for (unsigned i = 0; i < 4 / sizeof(A); ++i)
    sum += to_bits(static_cast<A>(a >> 8 * sizeof(A) * i)) * to_bits(static_cast<B>(b >> 8 * i));
  return sum;
}

template <class ByteA, class HalfA, class ByteB>
void define_dot_products(InstructionSet& set, const std::string& types) {
  set.define("dp4a." + types, [](u32 a, u32 b, u64 c) { return dot<ByteA, ByteB>(a, b) + c; });
  set.define("dp2a.lo." + types, [](u32 a, u32 b, u64 c) { return dot<HalfA, ByteB>(a, b) + c; });
  set.define("dp2a.hi." + types, [](u32 a, u32 b, u64 c) { return dot<HalfA, ByteB>(a, b >> 16) + c; });
}

template <class T, class Function>
u32 on_halves(u32 a, u32 b, Function function) {
  const auto half = [&](int shift) {
    return u32{static_cast<u16>(function(static_cast<T>(a >> shift), static_cast<T>(b >> shift)))} << shift;
  };
  return half(0) | half(16);
}

template <class T>
void define_pairs(InstructionSet& set) {
  const std::string type = type_name<T>() + "x2";
  set.define("add." + type, [](u32 a, u32 b) { return on_halves<T>(a, b, [](T x, T y) { return x + y; }); });
  set.define("min." + type,
             [](u32 a, u32 b) { return on_halves<T>(a, b, [](T x, T y) { return std::min(x, y); }); });
  set.define("max." + type,
             [](u32 a, u32 b) { return on_halves<T>(a, b, [](T x, T y) { return std::max(x, y); }); });
}

/// The distance between each pair of bytes.
u32 byte_distances(u32 a, u32 b) {
  u32 distances = 0;
  for (int shift = 0; shift < 32; shift += 8)
    distances |= static_cast<u32>(std::abs(static_cast<u8>(a >> shift) - static_cast<u8>(b >> shift)))
                 << shift;
  return distances;
}

template <class T>
void define_carries(InstructionSet& set) {
  set.define_for<T>("_carry_of_add",
                    [](T a, T b, bool carry) { return (Wide<T>{a} + b + carry) >> 8 * sizeof(T) != 0; });
  set.define_for<T>("_carry_of_sub", [](T a, T b, bool borrow) { return Wide<T>{a} < Wide<T>{b} + borrow; });
}

/// `add`, `sub` and `mad`, which may write the carry flag (`.cc`) or read it (`addc`, `subc`, `madc`).
void decode_with_carry(Decoder& decoder) {
  const bool reads_carry = decoder.opcode().ends_with('c');
  const bool writes_carry = decoder.take("cc");
  if (!reads_carry && !writes_carry) return decode_arithmetic(decoder);

  const Type type = decoder.take_type();
  const std::string operation = decoder.opcode().starts_with("sub") ? "sub" : "add";
  Slot a = decoder.source(1);
  Slot b = decoder.source(2);
  if (decoder.opcode().starts_with("mad")) {
    a = decoder.compute((decoder.require_one_of({"lo", "hi"}) == 0 ? "mul.lo." : "mul.hi.") + type.name,
                        {a, b});
    b = decoder.source(3);
  }
  const Slot carry = reads_carry ? carry_flag : decoder.constant(0);
  const Slot total = decoder.compute("_" + operation + "_with_carry", {a, b, carry});
  if (writes_carry)
    decoder.emit(fmt::format("_carry_of_{}.u{}", operation, 8 * type.bytes), carry_flag, {a, b, carry});
  decoder.emit("_copy", decoder.result(), {total});
}

}  // namespace

void define_integer(InstructionSet& set) {
  for_each_integer_type([&]<class T>(T) { define_sized_integers<T>(set); });
  define_24_bit<s32>(set);
  define_24_bit<u32>(set);
  define_pairs<s16>(set);
  define_pairs<u16>(set);
  define_dot_products<u8, u16, u8>(set, "u32.u32");
  define_dot_products<u8, u16, s8>(set, "u32.s32");
  define_dot_products<s8, s16, u8>(set, "s32.u32");
  define_dot_products<s8, s16, s8>(set, "s32.s32");

  set.define("add.sat.s32", [](s32 a, s32 b) { return saturate(s64{a} + b); });
  set.define("sub.sat.s32", [](s32 a, s32 b) { return saturate(s64{a} - b); });
  set.define("mad.hi.sat.s32", [](s32 a, s32 b, s32 c) { return saturate(s64{high_product(a, b)} + c); });
  set.define("min.relu.s32", [](s32 a, s32 b) { return std::max(0, std::min(a, b)); });
  set.define("max.relu.s32", [](s32 a, s32 b) { return std::max(0, std::max(a, b)); });

  set.define("min.relu.s16x2", [](u32 a, u32 b) {
    return on_halves<s16>(a, b, [](int x, int y) { return std::max(0, std::min(x, y)); });
  });
  set.define("max.relu.s16x2", [](u32 a, u32 b) {
    return on_halves<s16>(a, b, [](int x, int y) { return std::max(0, std::max(x, y)); });
  });

  // The only video instructions that nvcc still emits for the SIMD intrinsics.
  set.define("vabsdiff4.u32.u32.u32", [](u32 a, u32 b, u32 /*unselected*/) { return byte_distances(a, b); });
  set.define("vabsdiff4.add.u32.u32.u32",
             [](u32 a, u32 b, u64 c) { return dot<u8, u8>(byte_distances(a, b), 0x01010101) + c; });

  define_carries<u32>(set);
  define_carries<u64>(set);
  set.define("_add_with_carry", [](u64 a, u64 b, bool carry) { return a + b + to_bits(carry); });
  set.define("_sub_with_carry", [](u64 a, u64 b, bool borrow) { return a - b - to_bits(borrow); });
  for (const char* opcode : {"add", "addc", "sub", "subc", "mad", "madc"})
    set.decode_with(opcode, decode_with_carry);
}

}  // namespace ptxbind::sim
