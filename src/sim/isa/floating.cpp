// Single and double precision. The host's IEEE arithmetic is the GPU's, once NaNs are made alike.
// Approximate instructions give the correctly rounded result, which is within their stated error.
#include <cfenv>
#include <cmath>

#include "sim/isa/decoder.hpp"
#include "sim/isa/formats.hpp"

namespace ptxbind::sim {
namespace {

template <class... Sources>
float with_gpu_nan(float result, Sources... /*sources*/) {
  return canonical(result);
}

/// Double precision passes on the first NaN among the sources.
template <class... Sources>
double with_gpu_nan(double result, Sources... sources) {
  if (!std::isnan(result)) return result;

  for (const double source : {sources...}) {
    if (std::isnan(source)) return quieted(source);
  }
  return invalid_double();
}

template <class T>
void define_sized_floats(InstructionSet& set) {
  set.define_for<T>("add", [](T a, T b) { return with_gpu_nan(a + b, b, a); });
  set.define_for<T>("sub", [](T a, T b) { return with_gpu_nan(a - b, b, a); });
  set.define_for<T>("mul", [](T a, T b) { return with_gpu_nan(a * b, b, a); });
  set.define_for<T>("div", [](T a, T b) { return with_gpu_nan(a / b, a, b); });
  for (const char* name : {"fma", "mad"})
    set.define_for<T>(name, [](T a, T b, T c) { return with_gpu_nan(std::fma(a, b, c), b, c, a); });
  set.define_for<T>("rcp", [](T a) { return with_gpu_nan(1 / a, a); });
  set.define_for<T>("sqrt", [](T a) { return with_gpu_nan(std::sqrt(a), a); });
  set.define_for<T>("rsqrt.approx",
                    [](T a) { return with_gpu_nan(static_cast<T>(1 / std::sqrt(double{a})), a); });
  set.define_for<T>("abs", [](T a) { return with_gpu_nan(std::abs(a), a); });
  set.define_for<T>("neg", [](T a) { return with_gpu_nan(-a, a); });
  set.define_for<T>("min", [](T a, T b) { return with_gpu_nan(minimum(a, b), b); });
  set.define_for<T>("max", [](T a, T b) { return with_gpu_nan(maximum(a, b), b); });
  set.define_for<T>("copysign", [](T sign, T magnitude) { return std::copysign(magnitude, sign); });

  set.define_for<T>("testp.finite", [](T a) { return std::isfinite(a); });
  set.define_for<T>("testp.infinite", [](T a) { return std::isinf(a); });
  set.define_for<T>("testp.number", [](T a) { return !std::isnan(a); });
  set.define_for<T>("testp.notanumber", [](T a) { return std::isnan(a); });
  set.define_for<T>("testp.normal", [](T a) { return std::isnormal(a) || a == 0; });
  set.define_for<T>("testp.subnormal", [](T a) { return std::fpclassify(a) == FP_SUBNORMAL; });

  set.define_for<T>("_flush", [](T a) { return with_gpu_nan(flush_subnormal(a), a); });
  set.define_for<T>("_saturate", [](T a) { return saturate_unit(a); });
}

// A result can round up to the smallest normal number only because subnormals are less precise. `.ftz`
// flushes it all the same. Twice the result has full precision, and tells the two cases apart.
float unless_tiny(float result, float doubled) {
  return std::abs(doubled) < 2 * std::numeric_limits<float>::min() ? zero_with_sign_of(result) : result;
}

void define_flushing(InstructionSet& set) {
  set.define("mul.ftz.f32", [](float a, float b) { return unless_tiny(a * b, 2 * a * b); });
  set.define("div.ftz.f32", [](float a, float b) { return unless_tiny(a / b, 2 * a / b); });
  set.define("rcp.ftz.f32", [](float a) { return unless_tiny(1 / a, 2 / a); });
  for (const char* name : {"fma.ftz.f32", "mad.ftz.f32"}) {
    set.define(name, [](float a, float b, float c) {
      return unless_tiny(std::fma(a, b, c), std::fma(2 * a, b, 2 * c));
    });
  }
}

float rounded(double value) { return canonical(static_cast<float>(value)); }

/// The double-precision estimates read and write only the high 32 bits.
template <class Function>
u64 estimate(u64 bits, Function function) {
  constexpr u64 high_word = 0xffff'ffff'0000'0000;
  const double result = flush_subnormal(function(flush_subnormal(from_bits<double>(bits & high_word))));
  return std::isnan(result) ? 0x7fff'ffff'0000'0000 : to_bits(result) & high_word;
}

void define_approximations(InstructionSet& set) {
  set.define("div.full.f32", [](float a, float b) { return canonical(a / b); });
  // As `a * (1 / b)`, where a subnormal reciprocal counts as zero.
  set.define("div.approx.f32", [](float a, float b) {
    return canonical(std::abs(b) > 0x1p126F ? a * zero_with_sign_of(b) : a / b);
  });
  set.define("rcp.approx.f32", [](float a) { return canonical(1 / a); });
  set.define("sqrt.approx.f32", [](float a) { return canonical(std::sqrt(a)); });
  set.define("sin.approx.f32", [](float a) { return rounded(std::sin(double{flush_subnormal(a)})); });
  set.define("cos.approx.f32", [](float a) { return rounded(std::cos(double{a})); });
  set.define("lg2.approx.f32", [](float a) { return rounded(std::log2(double{a})); });
  set.define("ex2.approx.f32", [](float a) { return rounded(std::exp2(double{a})); });
  set.define("tanh.approx.f32", [](float a) { return rounded(std::tanh(double{a})); });
  set.define("rcp.approx.ftz.f64", [](u64 a) { return estimate(a, [](double x) { return 1 / x; }); });
  set.define("rsqrt.approx.ftz.f64",
             [](u64 a) { return estimate(a, [](double x) { return 1 / std::sqrt(x); }); });
}

void run_rounded(Warp& warp, const Op& op, Mask active) {
  constexpr int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  std::fesetround(modes[op.detail]);
  op.inner(warp, op, active);
  std::fesetround(FE_TONEAREST);
}

struct Modifiers {
  std::size_t rounding = 0;
  bool flushes = false;
  bool saturates = false;
  bool rectifies = false;
  bool propagates_nan = false;
  bool multiplies_signs = false;
};

Modifiers take_modifiers(Decoder& decoder, const Type& type) {
  // Only `f32` and `f64` are computed in the host's rounding mode.
  const bool is_native = literal_for(type) != Literal::as_written;
  return {
      .rounding = (is_native ? decoder.take_one_of({"rn", "rz", "rm", "rp"}) : decoder.take_one_of({"rn"}))
                      .value_or(0),
      .flushes = decoder.has("ftz") && type.name != "f64",  // whose two forms do it themselves
      .saturates = decoder.take("sat"),
      .rectifies = decoder.take("relu"),
      .propagates_nan = decoder.take("NaN"),
      .multiplies_signs = decoder.take("xorsign") && decoder.take("abs"),
  };
}

}  // namespace

void decode_arithmetic(Decoder& decoder) {
  const std::optional<Type> type = decoder.last_type();
  if (!type) Decoder::unsupported();
  const Modifiers modifiers = type->is_floating() ? take_modifiers(decoder, *type) : Modifiers{};
  const Form* form = decoder.take_form();
  if (form == nullptr && modifiers.flushes && decoder.take("ftz")) form = decoder.take_form();
  if (form == nullptr) Decoder::unsupported();
  decoder.require_operands(form->sources.size() + 1);

  const auto typed = [&](const char* step) { return step + ("." + type->name); };
  std::array<Slot, 4> sources{};
  std::array<Slot, 4> inputs{};
  for (std::size_t i = 0; i < form->sources.size(); ++i) {
    sources[i] = inputs[i] =
        decoder.source(i + 1, type->name == "pred" ? Literal::predicate : form->sources[i]);
    if (modifiers.flushes) inputs[i] = decoder.compute(typed("_flush"), {inputs[i]});
    if (modifiers.multiplies_signs) inputs[i] = decoder.compute(typed("abs"), {inputs[i]});
  }

  const Slot result = decoder.result();
  const bool rereads_sources = modifiers.propagates_nan || modifiers.multiplies_signs;
  const Slot value = rereads_sources ? decoder.temporary() : result;
  Op& op = decoder.emit(form->run, {value, inputs[0], inputs[1], inputs[2], inputs[3]});
  if (modifiers.rounding != 0) {
    op.inner = std::exchange(op.run, run_rounded);
    op.detail = static_cast<u32>(modifiers.rounding);
  }
  if (modifiers.propagates_nan) decoder.emit(typed("_propagate_nan"), value, {value, sources[0], sources[1]});
  if (modifiers.multiplies_signs)
    decoder.emit(typed("_multiply_signs"), value, {value, sources[0], sources[1]});
  if (modifiers.flushes) decoder.emit(typed("_flush"), value, {value});
  if (modifiers.saturates) decoder.emit(typed("_saturate"), value, {value});
  if (modifiers.rectifies) decoder.emit(typed("_rectify"), value, {value});
  if (rereads_sources) decoder.emit("_copy", result, {value});
}

void define_floating(InstructionSet& set) {
  define_sized_floats<float>(set);
  define_sized_floats<double>(set);
  define_flushing(set);
  define_approximations(set);
  set.define("_propagate_nan.f32",
             [](float value, float a, float b) { return std::isunordered(a, b) ? canonical(a + b) : value; });
  set.define("_multiply_signs.f32", [](float value, float a, float b) {
    return canonical(has_sign(a) == has_sign(b) ? value : -value);
  });
}

}  // namespace ptxbind::sim
