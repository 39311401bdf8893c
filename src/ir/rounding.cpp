#include "ir/rounding.hpp"

#include <bit>
#include <cmath>

#include "ir/result.hpp"
#include "ir/walk.hpp"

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

// The hardware multiplies two floats and one of these in one step, which differs for tiny and huge products.
bool is_scale(const Operand& operand) {
  double number = std::bit_cast<float>(static_cast<std::uint32_t>(operand.value));
  if (operand.kind == Operand::Kind::float64) number = std::bit_cast<double>(operand.value);
  number = std::abs(number);
  return number == 2 || number == 4 || number == 8 || number == 0.5 || number == 0.25 || number == 0.125;
}

// The assembler can see through these, or fold them into the instruction that reads their result.
bool is_transparent(const Flow::Step& step) {
  const Instruction& instruction = *step.instruction;
  if (instruction.opcode == "cvt")
    return std::count(instruction.modifiers.begin(), instruction.modifiers.end(), source_type(instruction)) ==
           2;
  return step.is_copy || is_one_of(instruction.opcode, {"mov", "neg", "abs", "copysign", "xor", "prmt"});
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

class Products {
 public:
  explicit Products(const Flow& flow) : flow_(flow), facts_(flow.symbols().size()) {
    solve();
    forward_through_memory();
    solve();
  }

  Fact inputs_of(const Flow::Step& step) const {
    const std::vector<Operand>& operands = step.instruction->operands;
    Fact any{.is_scale = std::any_of(operands.begin(), operands.end(), is_scale)};
    for (const Flow::Value input : step.inputs) any.join(facts_[input]);
    return any;
  }

 private:
  void solve() {
    flow_.solve(facts_, [&](const Flow::Step& step) -> Fact {
      const Instruction& instruction = *step.instruction;
      if (is_bare(instruction) && instruction.opcode == "mul") return {true, inputs_of(step).is_scale};
      if (ends_in_product(instruction)) return {.is_product = true};
      return is_transparent(step) ? inputs_of(step) : Fact{};
    });
  }

  // The assembler keeps local memory in registers where it can. In other memory it hands a stored value to a
  // later load, though not across a barrier.
  void forward_through_memory() {
    Fact in_local, in_shared, in_global;
    for (const Flow::Step& step : flow_.steps()) {
      const auto space = space_of(*step.instruction);
      if (step.category == Category::store && space != Space::global && space != Space::shared) {
        in_local.join(inputs_of(step));
      }
    }
    for (const Flow::Step& step : flow_.steps()) {
      const Instruction& instruction = *step.instruction;
      if (is_one_of(instruction.opcode, {"bar", "barrier"})) in_shared = in_global = {};
      const auto space = space_of(instruction);
      if (space == Space::param || space == Space::constant || instruction.has("volatile")) continue;
      Fact& memory = space == Space::global ? in_global : space == Space::shared ? in_shared : in_local;
      if (step.category == Category::store) memory.join(inputs_of(step));
      if (step.category != Category::load || is_incoherent(instruction)) continue;
      for (const Flow::Value output : step.outputs) facts_[output].join(memory);
    }
  }

  const Flow& flow_;
  std::vector<Fact> facts_;
};

}  // namespace

void require_settled_rounding(const Flow& flow) {
  const Products products(flow);
  for (const Flow::Step& step : flow.steps()) {
    const Instruction& instruction = *step.instruction;
    if (!is_bare(instruction)) continue;
    const Fact inputs = products.inputs_of(step);
    const bool is_scaled = instruction.has("f32") && (inputs.is_scale || inputs.is_scaled_product);
    if (inputs.is_product && (instruction.opcode != "mul" || is_scaled)) {
      refuse("the assembler may round {} together with a product before it", describe(instruction));
    }
  }
}

void pin_rounding(Module& kernel) {
  require_settled_rounding(Flow(kernel));
  for (Function& function : kernel.functions) {
    for_each<Instruction>(function, [](Instruction& instruction) {
      if (is_bare(instruction)) instruction.modifiers.insert(instruction.modifiers.begin(), "rn");
    });
  }
}

}  // namespace ptxbind::ir
