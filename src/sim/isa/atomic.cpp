// `atom` and `red`: a compare-and-swap on the host around the form that computes the new value.
#include <atomic>

#include "sim/isa/formats.hpp"
#include "sim/isa/load_store.hpp"
#include "sim/machine/access.hpp"

namespace ptxbind::sim {
namespace {

// `inner` reads slots 1 to 3 (the old value and two operands) and writes slot 0.
constexpr int new_value = 0;
constexpr int old_value = 1;
constexpr int address = 4;

template <class T>
void update(Warp& warp, const Op& op, Mask active) {
  const Pointers pointers =
      locate(warp, op, active, {op.space, warp.read(op.slots[address]), op.offset, sizeof(T), Access::write});
  for (const int lane : LanesOf{active}) {
    const std::atomic_ref cell(*reinterpret_cast<T*>(pointers[lane]));
    T old = cell.load();
    do {
      warp.write(op.slots[old_value])[lane] = old;
      op.inner(warp, op, lane_bit(lane));
    } while (!cell.compare_exchange_weak(old, from_bits<T>(warp.read(op.slots[new_value])[lane])));
  }
  warp.poll();
}

const Form& take_operation(Decoder& decoder, const Type& type) {
  decoder.take("noftz");
  for (const std::string name : {"add", "min", "max", "and", "or", "xor", "inc", "dec", "exch", "cas"}) {
    if (!decoder.take(name)) continue;
    for (const char* prefix : {"_atomic_", ""}) {
      if (const Form* form = InstructionSet::get().find_form(prefix + name + "." + type.name)) return *form;
    }
  }
  Decoder::unsupported();
}

void decode_atomic(Decoder& decoder) {
  const bool has_result = decoder.opcode() == "atom";
  const std::size_t first_value = has_result ? 2 : 1;
  take_memory_qualifiers(decoder);
  const u32 width = take_vector_width(decoder, first_value);
  const Type type = decoder.take_type();
  const Form& operation = take_operation(decoder, type);
  const Reference reference = decoder.reference(first_value - 1, decoder.take_space());
  if (type.bytes < 2 || (has_result && decoder.elements(0).size() != width)) Decoder::unsupported();

  Slot second = discarded;
  if (type.name == "f32" || type.name == "f64") {
    second = reference.space == Space::generic ? decoder.compute("_is_global", {reference.base})
                                               : decoder.constant(reference.space == Space::global ? 1 : 0);
  } else if (operation.sources.size() == 3) {
    second = decoder.source(first_value + 1);
  }

  const Handler run = type.bytes == 2 ? update<u16> : type.bytes == 4 ? update<u32> : update<u64>;
  const Slot updated = decoder.temporary();
  std::vector<Slot> olds;
  for (u32 i = 0; i < width; ++i) {
    const Slot value = decoder.source(decoder.elements(first_value)[i], literal_for(type));
    Op& op =
        decoder.emit(run, {updated, olds.emplace_back(decoder.temporary()), value, second, reference.base});
    op.inner = operation.run;
    op.space = reference.space;
    op.offset = static_cast<s64>(to_bits(reference.offset) + i * type.bytes);
  }
  for (u32 i = 0; has_result && i < width; ++i)
    decoder.emit("_copy", decoder.result(decoder.elements(0)[i]), {olds[i]});
}

template <class T>
void define_sized_atomics(InstructionSet& set) {
  set.define_for<T>("_atomic_exch", [](u64 /*old*/, u64 value) { return value; });
  set.define_for<T>("_atomic_cas", [](T old, T expected, T value) { return old == expected ? value : old; });
}

}  // namespace

void define_atomic(InstructionSet& set) {
  define_sized_atomics<u16>(set);
  define_sized_atomics<u32>(set);
  define_sized_atomics<u64>(set);
  set.define("_atomic_inc.u32", [](u32 old, u32 limit) { return old >= limit ? 0 : old + 1; });
  set.define("_atomic_dec.u32", [](u32 old, u32 limit) { return old == 0 || old > limit ? limit : old - 1; });
  // Global memory flushes subnormals, and shared memory keeps them.
  set.define("_atomic_add.f32", [](float old, float value, bool is_global) {
    return canonical(is_global ? flush_subnormal(flush_subnormal(old) + flush_subnormal(value))
                               : old + value);
  });
  // Global memory also passes a NaN on untouched.
  set.define("_atomic_add.f64", [](double old, double value, bool is_global) {
    if (!std::isunordered(old, value)) return std::isnan(old + value) ? invalid_double() : old + value;
    return is_global ? (std::isnan(value) ? value : old) : quieted(std::isnan(old) ? old : value);
  });
  set.decode_with("atom", decode_atomic);
  set.decode_with("red", decode_atomic);
}

}  // namespace ptxbind::sim
