// `cvt`. A conversion that involves floating point widens to double, exactly, and then rounds once.
#include <cmath>
#include <limits>

#include "sim/isa/decoder.hpp"
#include "sim/isa/formats.hpp"

namespace ptxbind::sim {
namespace {

constexpr int tf32_unused_bits = 13;

/// A 64-bit integer as two doubles whose sum it is.
template <class T>
std::pair<double, double> split_number(T value) {
  return {static_cast<double>(value >> 32) * 0x1p32, static_cast<double>(static_cast<u32>(value))};
}

template <class T>
double round_to_double(T value, Rounding rounding) {
  const auto [high, low] = split_number(value);
  const double nearest = high + low;
  const double error = low - (nearest - high);
  const bool wants_lower = rounding == Rounding::down || (rounding == Rounding::toward_zero && nearest > 0);
  const bool is_wrong_side = rounding != Rounding::nearest_even && (wants_lower ? error < 0 : error > 0);
  return is_wrong_side ? std::nextafter(nearest, std::copysign(HUGE_VAL, error)) : nearest;
}

double round_to_whole(double value, Rounding rounding) {
  switch (rounding) {
    case Rounding::toward_zero:
      return std::trunc(value);
    case Rounding::down:
      return std::floor(value);
    case Rounding::up:
      return std::ceil(value);
    default:
      return std::nearbyint(value);
  }
}

/// A NaN that comes from double precision keeps its sign and the top of its payload.
u32 narrow_nan(const Format& format, double nan) {
  const auto payload = static_cast<u32>(to_bits(quieted(nan)) >> (52 - format.fraction_bits));
  return (has_sign(nan) ? format.sign() : 0) | (format.largest() + 1) | payload % format.smallest_normal();
}

/// `cvt.rna.tf32`, which a GPU computes on the bits, NaNs included.
u32 round_ties_away(u32 bits, bool stays_finite) {
  constexpr u32 last_place = 1U << tf32_unused_bits;
  const auto is_finite = [](u32 value) { return std::isfinite(from_bits<float>(value)); };
  const u32 rounded = (is_finite(bits) ? bits + last_place / 2 : bits) & ~(last_place - 1);
  return stays_finite && !is_finite(rounded) ? rounded - last_place : rounded;
}

template <class T>
T saturate_to(double whole, T when_nan) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(whole)) return when_nan;
  if (whole >= static_cast<double>(Limits::max())) return Limits::max();
  return whole <= static_cast<double>(Limits::min()) ? Limits::min() : static_cast<T>(whole);
}

template <class T>
void define_integer_type(InstructionSet& set) {
  using Limits = std::numeric_limits<T>;
  set.define_for<T>("_extend", [](T a) { return a; });
  set.define_for<T>("_clamp_signed", [](s64 a) {
    return a < 0 ? to_bits(std::max<s64>(a, Limits::min())) : std::min<u64>(a, Limits::max());
  });
  set.define_for<T>("_clamp_unsigned", [](u64 a) { return std::min<u64>(a, Limits::max()); });
  set.define_for<T>("_to_integer", [](double a, T when_nan) { return saturate_to(a, when_nan); });
  if constexpr (sizeof(T) < 8) {
    set.define_for<T>("_widen", [](T a) { return static_cast<double>(a); });
  } else {
    set.define_for<T>("_widen",
                      [](T a) { return sum_rounded_to_odd(split_number(a).first, split_number(a).second); });
    set.define_for<T>("_round_to_double",
                      [](T a, Rounding rounding) { return round_to_double(a, rounding); });
  }
}

template <const Format& format>
void define_format(InstructionSet& set, const std::string& type) {
  set.define("_widen." + type, [](u32 a) { return widen(format, a); });
  set.define("_narrow." + type, [](double a, Rounding rounding) { return narrow(format, a, rounding); });
  set.define("_keep_nan." + type,
             [](u32 narrowed, double a) { return std::isnan(a) ? narrow_nan(format, a) : narrowed; });
  set.define("_clamp_finite." + type, [](double a) {
    const double largest = widen(format, format.largest());
    return std::isnan(a) ? a : std::clamp(a, -largest, largest);
  });
}

void convert_integer(Decoder& decoder, const Type& to, const Type& from) {
  const Slot result = decoder.result();
  const Slot source = decoder.source(1);
  if (decoder.take("sat")) {
    decoder.emit((from.is_signed() ? "_clamp_signed." : "_clamp_unsigned.") + to.name, result,
                 {decoder.compute("_extend." + from.name, {source})});
    return;
  }
  decoder.emit("_extend." + (to.bytes > from.bytes ? from : to).name, result, {source});
  // The register may be wider still, and its upper bits then follow the result's type.
  if (to.bytes > from.bytes && to.bytes < 8 && from.is_signed() && !to.is_signed())
    decoder.emit("_extend." + to.name, result, {result});
}

/// Converts one value, of a type that is not a pair.
class FloatingConversion {
 public:
  FloatingConversion(Decoder& decoder, const Type& to, const Type& from)
      : decoder_(decoder),
        to_(element_of(to)),
        from_(element_of(from)),
        whole_rounding_(decoder.take_one_of({"rni", "rzi", "rmi", "rpi"})),
        rounding_(decoder.take_one_of({"rn", "rz", "rm", "rp"}).value_or(0)),
        flushes_(decoder.take("ftz")),
        saturates_(decoder.take("sat")),
        rectifies_(decoder.take("relu")),
        stays_finite_(decoder.take("satfinite")) {
    if (to.is_integer() && !whole_rounding_) Decoder::unsupported();
  }

  void emit(Slot result, Slot value) {
    if (from_.is_integer() && from_.bytes == 8 && to_.name == "f64") {
      decoder_.emit("_round_to_double." + from_.name, result, {value, decoder_.constant(rounding_)});
      if (saturates_) decoder_.emit("_saturate.f64", result, {result});
      return;
    }
    if (flushes_ && from_.name == "f32" && to_.name != "f16") value = decoder_.compute("_flush.f32", {value});
    if (from_.name != "f64") value = decoder_.compute("_widen." + from_.name, {value});
    if (whole_rounding_)
      value = decoder_.compute("_round_to_whole", {value, decoder_.constant(*whole_rounding_)});
    if (to_.is_integer()) {
      decoder_.emit("_to_integer." + to_.name, result, {value, decoder_.constant(integer_for_nan())});
    } else {
      emit_floating(result, value);
    }
  }

 private:
  static Type element_of(const Type& type) {
    return type.is_pair() ? Type{type.name.substr(0, type.name.size() - 2), type.bytes / 2} : type;
  }

  Bits integer_for_nan() const {
    return from_.name == "f64" || to_.bytes == 8 ? Bits{1} << (8 * to_.bytes - 1) : 0;
  }

  void emit_floating(Slot result, Slot value) {
    if (saturates_) value = decoder_.compute("_saturate.f64", {value});
    if (rectifies_) value = decoder_.compute("_rectify.f64", {value});
    if (stays_finite_) value = decoder_.compute("_clamp_finite." + to_.name, {value});
    if (to_.name == "f64") {
      decoder_.emit("_copy", result, {value});
      return;
    }
    const char* narrowing = flushes_ && to_.name == "f32" ? "_narrow_flushing." : "_narrow.";
    const Slot narrowed = decoder_.compute(narrowing + to_.name, {value, decoder_.constant(rounding_)});
    if (from_.name == "f64") {
      decoder_.emit("_keep_nan." + to_.name, result, {narrowed, value});
    } else {
      decoder_.emit("shl.u32", result,
                    {narrowed, decoder_.constant(to_.name == "tf32" ? tf32_unused_bits : 0)});
    }
  }

  Decoder& decoder_;
  Type to_;
  Type from_;
  std::optional<std::size_t> whole_rounding_;
  std::size_t rounding_;
  bool flushes_;
  bool saturates_;
  bool rectifies_;
  bool stays_finite_;
};

void decode_cvt(Decoder& decoder) {
  if (const Form* form = decoder.take_form()) {
    decoder.emit(form->run, {decoder.result(), decoder.source(1, form->sources.front())});
    return;
  }
  const Type to = decoder.take_type();
  const Type from = decoder.take_type();
  decoder.require_operands(to.is_pair() && !from.is_pair() ? 3 : 2);
  if (to.is_integer() && from.is_integer()) return convert_integer(decoder, to, from);

  FloatingConversion conversion(decoder, to, from);
  const Slot first = decoder.source(1, literal_for(from));
  if (!to.is_pair()) return conversion.emit(decoder.result(), first);
  const Slot low = decoder.temporary();
  const Slot high = decoder.temporary();
  conversion.emit(low, from.is_pair() ? first : decoder.source(2, literal_for(from)));
  conversion.emit(
      high, from.is_pair() ? decoder.compute("shr.u32", {first, decoder.constant(4 * from.bytes)}) : first);
  decoder.emit(fmt::format("_join.u{}", 4 * to.bytes), decoder.result(), {low, high});
}

}  // namespace

void define_convert(InstructionSet& set) {
  define_integer_type<s8>(set);
  define_integer_type<u8>(set);
  for_each_integer_type([&]<class T>(T) { define_integer_type<T>(set); });
  define_format<f32_format>(set, "f32");
  define_format<tf32_format>(set, "tf32");
  define_format<f16_format>(set, "f16");
  define_format<bf16_format>(set, "bf16");
  define_format<e5m2_format>(set, "e5m2");
  define_format<e4m3_format>(set, "e4m3");

  set.define("_narrow_flushing.f32",
             [](double a, Rounding rounding) { return narrow_flushing(f32_format, a, rounding); });
  set.define("_rectify.f64", [](double a) { return a <= 0 ? 0.0 : a; });
  set.define("_round_to_whole",
             [](double a, Rounding rounding) { return quieted(round_to_whole(a, rounding)); });

  // These go their own way, or are common enough to deserve one step.
  set.define("cvt.f32.bf16", [](u32 a) { return a << 16; });
  set.define("cvt.rna.tf32.f32", [](u32 a) { return round_ties_away(a, false); });
  set.define("cvt.rna.satfinite.tf32.f32", [](u32 a) { return round_ties_away(a, true); });
  set.define("cvt.rn.f32.s32", [](s32 a) { return static_cast<float>(a); });
  set.define("cvt.rn.f32.u32", [](u32 a) { return static_cast<float>(a); });
  set.define("cvt.rn.f32.f64", [](double a) { return static_cast<float>(a); });

  set.decode_with("cvt", decode_cvt);
}

}  // namespace ptxbind::sim
