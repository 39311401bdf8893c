// The table of instructions. Most are a function of one lane's operands, and are defined by that function
// alone. The others have a decoder, which may build them from such functions.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "sim/isa/types.hpp"
#include "sim/machine/warp.hpp"

namespace ptxbind::sim {

class Decoder;

/// An opcode with its modifiers and types: `mul.hi.s32`. A name that starts with `_` is a step of others.
struct Form {
  Handler run = nullptr;
  std::vector<Literal> sources;
};

namespace detail {

template <class Function, class... Sources, std::size_t... index>
void run_lanes(Warp& warp, const Op& op, Mask active, std::index_sequence<index...> /*sources*/) {
  const std::array<const Bits*, sizeof...(Sources)> sources{warp.read(op.slots[index + 1]).data()...};
  const auto compute = [&](int lane) {
    return to_bits(Function{}(from_bits<Sources>(sources[index][lane])...));
  };
  Lanes& result = warp.write(op.slots[0]);
  if (active == all_lanes) {
    Lanes values;  // The result may be a source too, which would stop the compiler from vectorising.
    for (int lane = 0; lane < warp_size; ++lane) values[lane] = compute(lane);
    result = values;
  } else {
    for (const int lane : LanesOf{active}) result[lane] = compute(lane);
  }
}

template <class Function, class Result, class... Sources>
Form form_of(Result (Function::* /*call*/)(Sources...) const) {
  const Handler run = [](Warp& warp, const Op& op, Mask active) {
    run_lanes<Function, Sources...>(warp, op, active, std::index_sequence_for<Sources...>{});
  };
  return {run, {literal_of<Sources>...}};
}

}  // namespace detail

class InstructionSet {
 public:
  using Decode = void (*)(Decoder&);

  /// The one table, complete.
  static const InstructionSet& get();

  /// Defines a form by a lambda that captures nothing.
  template <class Function>
  void define(std::string_view name, Function /*function*/) {
    add(name, detail::form_of(&Function::operator()));
  }

  /// The same, with the name of `T` appended.
  template <class T, class Function>
  void define_for(std::string_view name, Function function) {
    define(std::string(name) + "." + type_name<T>(), function);
  }

  void decode_with(std::string_view opcode, Decode decode);

  /// Null if there is none. The order of modifiers other than types does not matter.
  const Form* find_form(std::string_view name) const;
  Decode find_decoder(const std::string& opcode) const;

 private:
  void add(std::string_view name, Form form);

  std::unordered_map<std::string, Form> forms_;
  std::unordered_map<std::string, Decode> decoders_;
};

/// Whether PTX has the opcode, be it simulated or not.
bool is_ptx_opcode(const std::string& opcode);

/// Decodes a form, with any rounding, `.ftz`, `.sat` and `.relu` around it. The default for an opcode.
void decode_arithmetic(Decoder& decoder);

// One for each file of instructions.
void define_integer(InstructionSet& set);
void define_bits(InstructionSet& set);
void define_floating(InstructionSet& set);
void define_half(InstructionSet& set);
void define_compare(InstructionSet& set);
void define_convert(InstructionSet& set);
void define_move(InstructionSet& set);
void define_load_store(InstructionSet& set);
void define_atomic(InstructionSet& set);
void define_memory_barrier(InstructionSet& set);
void define_collective(InstructionSet& set);
void define_control(InstructionSet& set);

}  // namespace ptxbind::sim
