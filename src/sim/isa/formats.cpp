#include "sim/isa/formats.hpp"

namespace ptxbind::sim {
namespace {

constexpr int double_fraction_bits = 52;
constexpr int double_bias = 1023;

double power_of_two(int exponent) {
  return from_bits<double>(static_cast<u64>(exponent + double_bias) << double_fraction_bits);
}

bool rounds_away_from_zero(Rounding rounding, bool is_negative) {
  return rounding == (is_negative ? Rounding::down : Rounding::up);
}

}  // namespace

double widen(const Format& format, u32 bits) {
  const u32 magnitude = bits & (format.sign() - 1);
  const u32 fraction = magnitude & (format.smallest_normal() - 1);
  const auto exponent = static_cast<int>(magnitude >> format.fraction_bits);
  double value = 0;
  if (magnitude > format.largest()) {
    value = quieted(from_bits<double>(u64{0x7ff} << double_fraction_bits |
                                      u64{fraction} << (double_fraction_bits - format.fraction_bits)));
  } else {
    const u32 significand = exponent == 0 ? fraction : fraction + format.smallest_normal();
    value = significand * power_of_two(std::max(exponent, 1) - format.bias() - format.fraction_bits);
  }
  return (bits & format.sign()) != 0 ? -value : value;
}

u32 narrow(const Format& format, double value, Rounding rounding) {
  if (std::isnan(value)) return format.nan();
  const bool is_negative = has_sign(value);
  const u32 sign = is_negative ? format.sign() : 0;
  const u32 infinity = format.largest() + 1;
  if (std::isinf(value)) return sign | infinity;

  // Scale so that the format's last place is 1, and round to a whole number.
  const double magnitude = std::abs(value);
  const int lowest_exponent = 1 - format.bias();
  const int exponent =
      std::max(static_cast<int>(to_bits(magnitude) >> double_fraction_bits) - double_bias, lowest_exponent);
  const double scaled = magnitude * power_of_two(format.fraction_bits - exponent);
  auto significand = static_cast<s64>(scaled);
  const double rest = scaled - static_cast<double>(significand);
  const bool is_nearest = rounding == Rounding::nearest_even;
  const bool is_outward = rounds_away_from_zero(rounding, is_negative);

  if (is_nearest ? rest > 0.5 || (rest == 0.5 && significand % 2 != 0) : is_outward && rest > 0)
    ++significand;

  // The significand's leading bit, and any carry out of it, add to the exponent field.
  const s64 bits = (s64{exponent - lowest_exponent} << format.fraction_bits) + significand;
  if (bits < infinity) return sign | static_cast<u32>(bits);
  return sign | (is_nearest || is_outward ? infinity : format.largest());
}

u32 narrow_flushing(const Format& format, double value, Rounding rounding) {
  const u32 doubled = narrow(format, 2 * value, rounding);
  return (doubled & ~format.sign()) < 2 * format.smallest_normal() ? doubled & format.sign()
                                                                   : narrow(format, value, rounding);
}

double sum_rounded_to_odd(double a, double b) {
  const double sum = a + b;
  const double part_of_b = sum - a;
  const double error = (a - (sum - part_of_b)) + (b - part_of_b);
  if (!std::isfinite(sum) || error == 0 || to_bits(sum) % 2 != 0) return sum;
  return std::nextafter(sum, std::copysign(std::numeric_limits<double>::infinity(), error));
}

}  // namespace ptxbind::sim
