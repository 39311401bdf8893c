#include "ir/passes/division.hpp"

#include <bit>

namespace ptxbind::ir {
namespace {

/// Without `may_use_top_bit`, the dividend may still be that bit alone.
Value unsigned_quotient(Builder& builder, const Division& division) {
  using Wide = unsigned __int128;
  const Type type = integer_type(size_of(division.type), false);
  const std::size_t bits = 8 * size_of(type);
  const auto divisor = static_cast<std::uint64_t>(division.divisor);
  const int length = std::bit_width(divisor - 1);
  const auto shifted = [&](Value value, int count) {
    return builder.compute(Opcode::shr, {}, type, {value, builder.integer(count)});
  };
  const auto high_product = [&](Wide factor) {
    return builder.compute(Opcode::mul, {Modifier::hi}, type,
                           {division.dividend, builder.integer(static_cast<std::int64_t>(factor))});
  };
  if (std::has_single_bit(divisor)) return shifted(division.dividend, length);
  if (!division.may_use_top_bit)
    return shifted(high_product((Wide{1} << (bits - 1 + length)) / divisor + 1), length - 1);
  // The factor has one bit too many, which the sum stands for.
  const Value product = high_product((((Wide{1} << length) - divisor) << bits) / divisor + 1);
  const Value half = shifted(builder.compute(Opcode::sub, {}, type, {division.dividend, product}), 1);
  return shifted(builder.compute(Opcode::add, {}, type, {half, product}), length - 1);
}

}  // namespace

Value add_quotient(Builder& builder, const Division& division) {
  const auto [dividend, divisor, type, may_use_top_bit] = division;
  if (!is_signed(type) || !may_use_top_bit) return unsigned_quotient(builder, division);
  const Value magnitude =
      unsigned_quotient(builder, {builder.compute(Opcode::abs, {}, type, {dividend}), divisor, type, false});
  const Value is_negative =
      builder.compute(Opcode::setp, {Modifier::lt}, type, {dividend, builder.integer(0)});
  return builder.compute(Opcode::selp, {}, type,
                         {builder.compute(Opcode::neg, {}, type, {magnitude}), magnitude, is_negative});
}

Value add_remainder(Builder& builder, const Division& division) {
  const auto [dividend, divisor, type, may_use_top_bit] = division;
  if (std::has_single_bit(static_cast<std::uint64_t>(divisor)) && !(is_signed(type) && may_use_top_bit))
    return builder.compute(Opcode::and_, {}, bits_type(size_of(type)),
                           {dividend, builder.integer(divisor - 1)});
  return builder.compute(Opcode::mad, {Modifier::lo}, integer_type(size_of(type), true),
                         {add_quotient(builder, division), builder.integer(-divisor), dividend});
}

}  // namespace ptxbind::ir
