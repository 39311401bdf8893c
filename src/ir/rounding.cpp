#include "ir/rounding.hpp"

#include <bit>
#include <cmath>

#include "ir/analysis/stored_values.hpp"
#include "ir/analysis/walk.hpp"
#include "ir/result.hpp"

namespace ptxbind::ir {
namespace {

bool is_bare(const Instruction& instruction) {
  return is_one_of(instruction.opcode, {"mul", "add", "sub"}) && is_floating(source_type(instruction)) &&
         !has_any(instruction, {"rn", "rz", "rm", "rp"});
}

// Their expansions end in a bare multiplication: by a reciprocal, or to rescale a subnormal.
bool ends_in_product(const Instruction& instruction) {
  return has_any(instruction, {"approx", "full"}) && (instruction.opcode == "div" || !instruction.has("ftz"));
}

// The hardware multiplies two floats and one of these in one step, which differs for tiny and huge
// products.
bool is_scale(const Operand& operand) {
  double number = std::bit_cast<float>(static_cast<std::uint32_t>(operand.value));
  if (operand.kind == Operand::Kind::float64) number = std::bit_cast<double>(operand.value);
  number = std::abs(number);
  return number == 2 || number == 4 || number == 8 || number == 0.5 || number == 0.25 || number == 0.125;
}

// The assembler can see through these, or fold them into the instruction that reads their result.
bool is_transparent(const Instruction& instruction) {
  const std::vector<std::string>& modifiers = instruction.modifiers;
  const bool keeps_type = std::count(modifiers.begin(), modifiers.end(), source_type(instruction)) == 2;
  if (instruction.opcode == "cvt") return keeps_type;
  return is_one_of(instruction.opcode, {"mov", "neg", "abs", "copysign", "xor", "prmt"});
}

// What a value may be.
struct Fact {
  bool is_product = false;
  bool is_scaled_product = false;
  bool is_scale = false;

  bool join(const Fact& other) {
    const Fact before = *this;
    *this = {is_product || other.is_product, is_scaled_product || other.is_scaled_product,
             is_scale || other.is_scale};
    return *this != before;
  }
  bool operator==(const Fact&) const = default;
};

Fact inputs_of(const Flow::Step& step, const std::vector<Fact>& facts) {
  const std::vector<Operand>& operands = step.instruction->operands;
  const bool has_literal = std::count(step.inputs.begin(), step.inputs.end(), Flow::literal) > 0;
  Fact any{.is_scale = has_literal && std::any_of(operands.begin(), operands.end(), is_scale)};
  for (const Flow::Value input : step.inputs) any.join(facts[input]);
  return any;
}

void require_settled_rounding(const Flow& flow) {
  std::vector<Fact> facts(flow.symbols().size());
  flow.solve(facts, [&](const Flow::Step& step) -> Fact {
    if (step.is_copy || is_transparent(*step.instruction)) return inputs_of(step, facts);
    if (is_bare(*step.instruction) && step.instruction->opcode == "mul") {
      return {true, inputs_of(step, facts).is_scale};
    }
    return {.is_product = ends_in_product(*step.instruction)};
  });
  for (const Flow::Step& step : flow.steps()) {
    const Instruction& instruction = *step.instruction;
    if (step.is_copy || !is_bare(instruction)) continue;
    const Fact inputs = inputs_of(step, facts);
    const bool is_scaled = instruction.has("f32") && (inputs.is_scale || inputs.is_scaled_product);
    if (inputs.is_product && (instruction.opcode != "mul" || is_scaled)) {
      refuse("the assembler may round {} together with a product before it", describe(instruction));
    }
  }
}

}  // namespace

void pin_rounding(Module& kernel) {
  require_settled_rounding(flow_through_memory(kernel));
  for (Function& function : kernel.functions) {
    for_each<Instruction>(function, [](Instruction& instruction) {
      if (is_bare(instruction)) instruction.modifiers.insert(instruction.modifiers.begin(), "rn");
    });
  }
}

}  // namespace ptxbind::ir
