// `f16` and `bf16`, alone and in pairs: computed in double precision, where one rounding remains.
#include <cmath>

#include "sim/isa/decoder.hpp"
#include "sim/isa/formats.hpp"

namespace ptxbind::sim {
namespace {

template <class>
using Packed = u32;

template <const Format& format, class Function, class... Sources>
void define_both(InstructionSet& set, const std::string& name,
                 double (Function::* /*call*/)(Sources...) const) {
  static constexpr auto compute = [](Packed<Sources>... halves) {
    return narrow(format, Function{}(widen(format, halves)...));
  };
  set.define(name, [](Packed<Sources>... sources) { return compute(sources...); });
  set.define(name + "x2", [](Packed<Sources>... sources) {
    return compute(sources...) | compute((sources >> 16)...) << 16;
  });
}

/// Zero where `.ftz` flushes an `f16` result that would round up to a normal number.
double unless_tiny_half(double exact) { return widen(f16_format, narrow_flushing(f16_format, exact)); }

template <const Format& format>
void define_half_format(InstructionSet& set, const std::string& type) {
  const auto define = [&]<class Function>(const std::string& name, Function /*function*/) {
    define_both<format>(set, name + "." + type, &Function::operator());
  };
  define("add", [](double a, double b) { return sum_rounded_to_odd(a, b); });
  define("sub", [](double a, double b) { return sum_rounded_to_odd(a, -b); });
  define("mul", [](double a, double b) { return a * b; });
  define("fma", [](double a, double b, double c) { return sum_rounded_to_odd(a * b, c); });
  if constexpr (format.fraction_bits == f16_format.fraction_bits) {
    define("mul.ftz", [](double a, double b) { return unless_tiny_half(a * b); });
    define("fma.ftz",
           [](double a, double b, double c) { return unless_tiny_half(sum_rounded_to_odd(a * b, c)); });
  }
  define("neg", [](double a) { return -a; });
  define("abs", [](double a) { return std::abs(a); });
  define("min", [](double a, double b) { return minimum(a, b); });
  define("max", [](double a, double b) { return maximum(a, b); });
  define("tanh.approx", [](double a) { return std::tanh(a); });
  define("ex2.approx", [](double a) { return std::exp2(a); });

  define("_flush", [](double a) {
    return std::abs(a) < widen(format, format.smallest_normal()) ? zero_with_sign_of(a) : a;
  });
  define("_saturate", [](double a) { return saturate_unit(a); });
  define("_rectify", [](double a) { return a <= 0 ? 0.0 : a; });
  define("_propagate_nan",
         [](double value, double a, double b) { return std::isunordered(a, b) ? a + b : value; });
  define("_multiply_signs",
         [](double value, double a, double b) { return has_sign(a) == has_sign(b) ? value : -value; });
}

}  // namespace

void define_half(InstructionSet& set) {
  define_half_format<f16_format>(set, "f16");
  define_half_format<bf16_format>(set, "bf16");
}

}  // namespace ptxbind::sim
