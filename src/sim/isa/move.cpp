// Moves between registers, and between address spaces.
#include "sim/isa/decoder.hpp"

namespace ptxbind::sim {
namespace {

void pack(Decoder& decoder, unsigned bits) {
  std::vector<Slot> parts;
  for (const ir::Operand& element : decoder.elements(1)) parts.push_back(decoder.source(element));
  if (parts.size() == 4) {
    const std::string join = fmt::format("_join.u{}", bits / 4);
    parts = {decoder.compute(join, {parts[0], parts[1]}), decoder.compute(join, {parts[2], parts[3]})};
  }
  if (parts.size() != 2) Decoder::unsupported();
  decoder.emit(fmt::format("_join.u{}", bits / 2), decoder.result(), {parts[0], parts[1]});
}

void unpack(Decoder& decoder, unsigned bits) {
  const Slot whole = decoder.source(1);
  const auto parts = decoder.elements(0);
  for (std::size_t i = 0; i < parts.size(); ++i)
    decoder.emit("shr.u64", decoder.result(parts[i]), {whole, decoder.constant(i * bits / parts.size())});
}

// All are read before any is written, since the two sides may share registers.
void move_vector(Decoder& decoder, const Type& type) {
  const auto results = decoder.elements(0);
  if (decoder.elements(1).size() != results.size()) Decoder::unsupported();
  std::vector<Slot> values;
  for (const ir::Operand& source : decoder.elements(1))
    values.push_back(decoder.compute("_copy", {decoder.source(source, literal_for(type))}));
  for (std::size_t i = 0; i < results.size(); ++i)
    decoder.emit("_copy", decoder.result(results[i]), {values[i]});
}

void decode_mov(Decoder& decoder) {
  const Type type = decoder.take_type();
  decoder.require_operands(2);
  if (decoder.take_one_of({"v2", "v4"})) return move_vector(decoder, type);
  if (decoder.elements(0).size() > 1) return unpack(decoder, 8 * type.bytes);
  if (decoder.elements(1).size() > 1) return pack(decoder, 8 * type.bytes);
  const Slot result = decoder.result(decoder.elements(0).front());
  const ir::Operand& source = decoder.elements(1).front();
  if (!decoder.symbols().find_register(source.name) && read_special_register(decoder, source.name, result))
    return;
  decoder.emit("_copy", result, {decoder.source(source, literal_for(type))});
}

Address window_for(Space space) {
  return space == Space::shared ? shared_window : space == Space::local ? local_window : parameter_window;
}

// Only shared addresses differ from their generic ones, but any of them may have been cut to 32 bits.
void decode_cvta(Decoder& decoder) {
  const bool is_to_space = decoder.take("to");
  const Space space = decoder.take_space();
  if (!decoder.take("u64") && !is_to_space) Decoder::unsupported();
  decoder.take("u32");
  const Slot address = decoder.source(1);
  if (space == Space::global) {
    decoder.emit("_copy", decoder.result(), {address});
  } else {
    const Address window = is_to_space && space == Space::shared ? 0 : window_for(space);
    decoder.emit("_enter_window", decoder.result(), {address, decoder.constant(window)});
  }
}

void decode_isspacep(Decoder& decoder) {
  if (decoder.take("const")) Decoder::unsupported();
  const Space space = decoder.take_space();
  if (space == Space::global) {
    decoder.emit("_is_global", decoder.result(), {decoder.source(1)});
  } else {
    decoder.emit("_is_in_window", decoder.result(), {decoder.source(1), decoder.constant(window_for(space))});
  }
}

}  // namespace

void define_move(InstructionSet& set) {
  set.define("_copy", [](u64 a) { return a; });
  set.define("_join.u8", [](u8 low, u8 high) { return u32{high} << 8 | low; });
  set.define("_join.u16", [](u16 low, u16 high) { return u32{high} << 16 | low; });
  set.define("_join.u32", [](u32 low, u32 high) { return u64{high} << 32 | low; });
  set.define("_enter_window",
             [](Address address, Address window) { return window + window_offset(address); });
  set.define("_is_in_window", [](Address address, Address window) { return window_of(address) == window; });
  set.define("_is_global", [](Address address) {
    return window_of(address) != shared_window && window_of(address) != local_window;
  });
  set.decode_with("mov", decode_mov);
  set.decode_with("cvta", decode_cvta);
  set.decode_with("isspacep", decode_isspacep);
}

}  // namespace ptxbind::sim
