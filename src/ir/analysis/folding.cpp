#include "ir/analysis/folding.hpp"

#include <utility>

#include "ir/analysis/stored_values.hpp"
#include "ir/result.hpp"

namespace ptxbind::ir {
namespace {

// The assembler may know the value on some path, or in some round of a loop that it unrolls.
struct MayBeConstant {
  bool holds = false;
  bool join(MayBeConstant other) { return !std::exchange(holds, holds || other.holds) && other.holds; }
};

// One operand can decide these: 0 * i, i & 0, min(i, 0).
bool may_absorb(const Instruction& instruction) {
  return !is_floating(source_type(instruction)) &&
         !is_one_of(instruction.opcode, {"add", "sub", "xor", "mov"});
}

std::vector<MayBeConstant> find_constants(const Flow& flow) {
  std::vector<MayBeConstant> facts(flow.symbols().size());
  facts[Flow::literal].holds = true;
  const auto is_constant = [&](Flow::Value value) { return facts[value].holds; };
  // A literal operand absorbs no more than it did before the rewrite.
  const auto is_constant_register = [&](Flow::Value value) {
    return value != Flow::literal && is_constant(value);
  };
  flow.solve(facts, [&](const Flow::Step& step) -> MayBeConstant {
    const std::vector<Flow::Value>& inputs = step.inputs;
    if (step.is_copy) return {std::any_of(inputs.begin(), inputs.end(), is_constant)};
    if (step.category != Category::compute) return {};
    return {
        std::all_of(inputs.begin(), inputs.end(), is_constant) ||
        (may_absorb(*step.instruction) && std::any_of(inputs.begin(), inputs.end(), is_constant_register))};
  });
  return facts;
}

// For each register that is set once, to a number: that number.
std::vector<const Operand*> find_numbers(const Flow& flow) {
  std::vector<const Operand*> numbers(flow.symbols().size());
  std::vector<bool> is_set(flow.symbols().size());
  for (const Flow::Step& step : flow.steps()) {
    const bool sets_number =
        step.is_copy && step.instruction->opcode == "mov" && step.input(0) == Flow::literal;
    for (const Flow::Value output : step.outputs) {
      numbers[output] = sets_number && !is_set[output] ? &step.instruction->operands[1] : nullptr;
      is_set[output] = true;
    }
  }
  return numbers;
}

}  // namespace

void require_exact_folding(const Module& kernel) {
  const Flow flow = flow_through_memory(kernel);
  const std::vector<MayBeConstant> constants = find_constants(flow);
  const std::vector<const Operand*> numbers = find_numbers(flow);
  for (const Flow::Step& step : flow.steps()) {
    if (step.is_copy || step.category != Category::compute) continue;
    const Instruction& instruction = *step.instruction;
    const Flow::Value last = step.inputs.back();  // the only operand, or the divisor
    const Operand* number = numbers[last];
    if (has_any(instruction, {"approx", "full"})) {
      // Rewrites add only integers, so the assembler saw any other number in the original too.
      const bool is_as_written =
          last == Flow::literal || (number != nullptr && number->kind != Operand::Kind::integer);
      if (constants[last].holds && !is_as_written) refuse("a constant may reach {}", describe(instruction));
    } else if (is_one_of(instruction.opcode, {"div", "rem"}) && !is_floating(source_type(instruction))) {
      if (number != nullptr && number->value == 0) {
        refuse("{} would divide by a constant 0", describe(instruction));
      }
    }
  }
}

}  // namespace ptxbind::ir
