#include "ir/analysis/origins.hpp"

#include <algorithm>
#include <map>

#include "ir/analysis/arguments.hpp"

namespace ptxbind::ir {
namespace {

// Bounds how often a fact can change, and so the time.
constexpr std::size_t most_pointers_in_a_value = 32;

Origin number() { return {.may_be_number = true}; }

Origin sum(Origin left, const Origin& right) {
  const bool may_be_number = left.may_be_number && right.may_be_number;
  left.join(right);
  left.may_be_number = may_be_number;
  return left;
}

// The distance between two addresses is a number, but it remembers both: a + (b - a) leads to b.
Origin difference(const Origin& left, const Origin& right) {
  Origin result = sum(left, right);
  result.may_be_number = left.may_be_number || right.has_address();
  result.is_scrambled = result.is_scrambled || (left.may_be_number && right.has_address());
  return result;
}

class Tracer {
 public:
  Tracer(const Flow& flow, std::span<const Slot> pointers)
      : flow_(flow), loads_(flow.kernel()), origins_(flow.symbols().size()) {
    for (std::uint32_t i = 0; i < pointers.size(); ++i) indices_[pointers[i]].push_back(i);
  }

  std::vector<Origin> run() && {
    for (Flow::Value value = 0; value < origins_.size(); ++value) {
      if (flow_.symbols()[value].variable == nullptr) origins_[value] = number();
    }
    for (const Flow::Step& step : flow_.steps()) seed(step);
    flow_.solve(origins_, [&](const Flow::Step& step) { return result_of(step); });
    return std::move(origins_);
  }

 private:
  bool loads_argument(const Flow::Step& step) const {
    return step.function == &flow_.kernel() && loads_.slot(*step.instruction);
  }

  void seed(const Flow::Step& step) {
    if (loads_argument(step)) return seed_arguments(step);
    if (step.is_copy) return;
    for (const Flow::Value input : step.inputs) {
      const Flow::Symbol& symbol = flow_.symbols()[input];
      if (!symbol.is_in_memory()) continue;
      const Space space = symbol.variable->space;
      const bool is_table = space == Space::global || space == Space::constant;
      // Once a call's parameter has an address, anything may be stored there.
      origins_[input].join(
          {.may_be_private = !is_table, .may_be_table = is_table, .may_be_number = space == Space::param});
    }
  }

  void seed_arguments(const Flow::Step& step) {
    const bool is_pointer_sized = type_size(source_type(*step.instruction)) == 8 &&
                                  has_any(*step.instruction, {"v2", "v4"}) == (step.outputs.size() > 1);
    Slot slot = *loads_.slot(*step.instruction);
    for (const Flow::Value output : step.outputs) {
      const auto found = is_pointer_sized ? indices_.find(slot) : indices_.end();
      origins_[output].join(found == indices_.end() ? number() : Origin{.pointers = found->second});
      slot.offset += 8;
    }
  }

  Origin operand(const Flow::Step& step, std::size_t index) const {
    Origin origin = origins_[step.input(index)];
    if (flow_.symbols()[step.input(index)].is_in_memory()) origin.may_be_number = false;
    return origin;
  }

  // What arithmetic of no particular kind makes of the first `count` inputs.
  Origin mixture(const Flow::Step& step, std::size_t count) const {
    Origin result = number();
    for (std::size_t i = 0; i < count; ++i) {
      const Origin& input = origins_[step.input(i)];
      result.is_scrambled = result.is_scrambled || input.is_scrambled || input.has_address();
    }
    return result;
  }

  // Masks and flags in the low bits align an address, or take its misalignment.
  Origin masked(const Flow::Step& step) const {
    constexpr std::int64_t low_bits = 4096;
    const Operand& mask = step.instruction->operands.back();
    if (mask.kind == Operand::Kind::integer) {
      const bool is_low = mask.value >= 0 && mask.value < low_bits;
      const bool is_high = mask.value < 0 && mask.value >= -low_bits;
      if (step.instruction->opcode == "and" ? is_high : is_low) return operand(step, 0);
      if (step.instruction->opcode == "and" && is_low) return number();
    }
    return mixture(step, step.inputs.size());
  }

  Origin result_of(const Flow::Step& step) const {
    const Instruction& instruction = *step.instruction;
    const std::string_view opcode = instruction.opcode;
    if (step.is_copy) {
      Origin any;
      for (const Flow::Value input : step.inputs) any.join(origins_[input]);
      return any;
    }
    if (step.category == Category::load) return loads_argument(step) ? Origin{} : number();
    if (step.category == Category::atomic || is_one_of(opcode, {"set", "setp", "isspacep"})) return number();
    if (opcode == "cvta" && !instruction.has("global") && !instruction.has("const")) {
      return {.may_be_private = true};
    }
    const bool is_scalar = step.outputs.size() == 1 && step.inputs.size() + 1 == instruction.operands.size();
    const std::string_view type = source_type(instruction);
    const bool is_wide = (type_size(type) == 8 && !is_floating(type)) || instruction.has("wide");
    if (is_scalar && is_wide) {
      if (opcode == "mov" || opcode == "cvta") return operand(step, 0);
      if (opcode == "add") return sum(operand(step, 0), operand(step, 1));
      if (opcode == "sub") return difference(operand(step, 0), operand(step, 1));
      if (opcode == "mad") return sum(mixture(step, 2), operand(step, 2));
      if (opcode == "and" || opcode == "or") return masked(step);
    }
    return mixture(step, step.inputs.size());
  }

  const Flow& flow_;
  ArgumentLoads loads_;
  std::map<Slot, std::vector<std::uint32_t>> indices_;
  std::vector<Origin> origins_;
};

}  // namespace

bool Origin::join(const Origin& other) {
  if (is_scrambled) return false;  // nothing more is worth knowing
  Origin joined{.may_be_private = may_be_private || other.may_be_private,
                .may_be_table = may_be_table || other.may_be_table,
                .may_be_number = may_be_number || other.may_be_number};
  std::set_union(pointers.begin(), pointers.end(), other.pointers.begin(), other.pointers.end(),
                 std::back_inserter(joined.pointers));
  joined.is_scrambled = other.is_scrambled || joined.pointers.size() > most_pointers_in_a_value;
  if (joined == *this) return false;
  *this = std::move(joined);
  return true;
}

std::vector<Origin> trace_origins(const Flow& flow, std::span<const Slot> pointers) {
  return Tracer(flow, pointers).run();
}

}  // namespace ptxbind::ir
