#include "ir/analysis/rounding.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "ir/analysis/data_flow.hpp"
#include "ir/analysis/preconditions.hpp"
#include "ir/ssa/control_flow.hpp"

namespace ptxbind::ir {
namespace {

// What a value may be. Every product but the end of an expansion is bare.
constexpr unsigned product = 1, bare_product = 2, scaled_product = 4, scale = 8, float_one = 16;

// Their expansions end in a bare multiplication: by a reciprocal, or to rescale a subnormal.
bool ends_in_product(const Form& form) {
  return form.has_any({Modifier::approx, Modifier::full}) &&
         (form.opcode() == Opcode::div || !form.has(Modifier::ftz));
}

// The assembler can see through these, or fold them into the instruction that reads their result.
bool is_transparent(const Form& form) {
  using O = Opcode;
  constexpr O opcodes[] = {O::mov, O::selp, O::slct, O::neg, O::abs, O::copysign, O::xor_, O::prmt};
  return form.opcode() == O::cvt ? form.type() == form.source_type()
                                 : std::ranges::count(opcodes, form.opcode()) > 0;
}

// The assembler also drops an operation that changes nothing.
bool may_be_identity(const Program& program, const Operation& operation, unsigned inputs) {
  const Opcode opcode = operation.opcode();
  if (opcode == Opcode::min || opcode == Opcode::max) return operation.input(0) == operation.input(1);
  if (operation.form->has_floats()) return opcode == Opcode::mul && (inputs & float_one) != 0;
  const std::optional<std::int64_t> literal = program.integer(operation.input(1));
  return operation.category() == Category::compute && opcode != Opcode::setp && literal &&
         (*literal == 0 || (opcode == Opcode::and_ && static_cast<std::int32_t>(*literal) == -1));
}

// `before` and `after` stand for all that may have been stored in some memory.
void connect(DataFlow& flow, const Operation& operation, Value before, Value after) {
  if (operation.category() == Category::store) {
    flow.add_copy(before, after);
    for (std::size_t i = 2; i < operation.inputs.size(); ++i) flow.add_copy(operation.inputs[i], after);
  } else if (operation.category() == Category::load && operation.opcode() != Opcode::ldu &&
             !operation.form->has_any({Modifier::nc, Modifier::volatile_})) {
    for (const Value result : operation.results) flow.add_copy(before, result);
  }
}

// The assembler keeps local memory in registers where it can. A callee may take its parameter's address.
void follow_local_memory(DataFlow& flow, const Program& program) {
  const Value stored = flow.add_node();
  for_each_operation(program, [&](const Operation& operation) {
    const Space space = operation.form->space().value_or(Space::local);
    if (space == Space::local || (space == Space::param && operation.category() == Category::store)) {
      connect(flow, operation, stored, stored);
    }
  });
}

// In shared and global memory it may hand a stored value to a later load, though not across a barrier.
void follow_memory(DataFlow& flow, const Program& program, Space space) {
  const auto is_in_space = [&](const Operation& each) { return each.form->space().value_or(space) == space; };
  const Value in_callees = flow.add_node();
  for (const Procedure& callee : program.procedures) {
    if (&callee == &program.kernel()) continue;
    for_each_in_procedure(callee, [&](const Operation& operation) {
      if (is_in_space(operation)) connect(flow, operation, in_callees, in_callees);
    });
  }
  const Procedure& kernel = program.kernel();
  std::vector<Value> at_start(kernel.blocks.size());
  for (const BlockId id : kernel.layout) at_start[id] = flow.add_node();
  for (const BlockId id : kernel.layout) {
    const Block& block = kernel.blocks[id];
    Value stored = at_start[id];
    for (const Operation& operation : block.operations) {
      if ((operation.opcode() == Opcode::bar || operation.opcode() == Opcode::barrier) && !operation.guard) {
        stored = flow.add_node();
      } else if (operation.category() == Category::call) {
        flow.add_copy(std::exchange(stored, in_callees), in_callees);
      } else if (is_in_space(operation)) {
        const Value after = operation.category() == Category::store ? flow.add_node() : stored;
        connect(flow, operation, std::exchange(stored, after), after);
      }
    }
    for (const BlockId target : block.targets) flow.add_copy(stored, at_start[target]);
    if (block.next != no_block) flow.add_copy(stored, at_start[block.next]);
  }
}

bool is_sum(const Operation& operation) {
  const Opcode opcode = operation.opcode();
  return (opcode == Opcode::add || opcode == Opcode::sub || opcode == Opcode::fma) &&
         operation.form->has_floats() && operation.form->type() != Type::f32x2;
}

constexpr unsigned any_other = 8;

// Sums have no bit, since they combine with nothing.
unsigned kind_bit(const Operation& operation) {
  if (!is_arithmetic(operation) || is_sum(operation)) return 0;
  const Opcode opcode = operation.opcode();
  return opcode == Opcode::mul ? 1 : opcode == Opcode::min ? 2 : opcode == Opcode::max ? 4 : any_other;
}

// The kinds of operation that may have made each value.
std::vector<Flags> find_makers(const Program& program) {
  DataFlow flow(program);
  flow.follow_calls();
  std::vector<Flags> makers(flow.size());
  flow.solve(makers, [&](const Operation& operation) {
    return operation.opcode() == Opcode::mov ? any_input(operation, makers) : Flags{kind_bit(operation)};
  });
  return makers;
}

// Two products, two minima or two maxima in a row have no shorter form.
bool may_combine(Flags makers, const Operation& user) {
  const unsigned own = kind_bit(user);
  return own != 0 && makers.bits != 0 && (makers.bits != own || own == any_other);
}

bool may_be_unrolled(const Block& header) {
  return std::ranges::none_of(header.operations, [](const Operation& operation) {
    return operation.opcode() == Opcode::pragma &&
           std::ranges::count(operation.form->words(), "\"nounroll\"") > 0;
  });
}

}  // namespace

bool is_arithmetic(const Operation& operation) {
  return operation.category() == Category::compute && operation.form->has_floats() &&
         operation.opcode() != Opcode::mov && operation.opcode() != Opcode::selp;
}

bool is_bare(const Operation& operation) {
  const Opcode opcode = operation.opcode();
  return (opcode == Opcode::mul || opcode == Opcode::add || opcode == Opcode::sub) &&
         operation.form->has_floats() &&
         !operation.form->has_any({Modifier::rn, Modifier::rz, Modifier::rm, Modifier::rp});
}

bool may_combine(const Operation& maker, const Operation& user) {
  return may_combine(Flags{kind_bit(maker)}, user);
}

std::optional<double> float_literal(const ValueInfo& value) {
  using Kind = ValueInfo::Kind;
  if (value.kind == Kind::float64) return std::bit_cast<double>(value.number);
  if (value.kind != Kind::integer && value.kind != Kind::float32) return std::nullopt;
  return std::bit_cast<float>(static_cast<std::uint32_t>(value.number));
}

bool is_scale(const ValueInfo& value) {
  const double size = std::abs(float_literal(value).value_or(0));
  return size == 2 || size == 4 || size == 8 || size == 0.5 || size == 0.25 || size == 0.125;
}

std::vector<const Operation*> find_open_roundings(const Program& program) {
  DataFlow flow(program);
  flow.follow_calls();
  follow_local_memory(flow, program);
  follow_memory(flow, program, Space::shared);
  follow_memory(flow, program, Space::global);
  std::vector<Flags> facts(flow.size());
  for (Value value = 0; value < program.values.size(); ++value)
    facts[value].bits = is_scale(program.values[value])               ? scale
                        : float_literal(program.values[value]) == 1.0 ? float_one
                                                                      : 0;
  // The assembler contracts pairs of floats even when their rounding is spelled out.
  const auto is_free = [](const Operation& operation) {
    return is_bare(operation) || (operation.form->type() == Type::f32x2 &&
                                  operation.opcode() != Opcode::fma && is_arithmetic(operation));
  };
  flow.solve(facts, [&](const Operation& operation) -> Flags {
    const unsigned inputs = any_input(operation, facts).bits;
    if (is_transparent(*operation.form)) return {inputs};
    const unsigned kept = may_be_identity(program, operation, inputs) ? inputs & ~float_one : 0;
    if (is_free(operation) && operation.opcode() == Opcode::mul)
      return {kept | product | bare_product | ((inputs & scale) != 0 ? scaled_product : 0)};
    return {kept | (ends_in_product(*operation.form) ? product : 0)};
  });
  const auto is_open = [&](const Operation& operation) {
    const Form& form = *operation.form;
    if (form.opcode() != Opcode::mul && form.opcode() != Opcode::div && !is_free(operation)) return false;
    const unsigned inputs = any_input(operation, facts).bits;
    const bool is_single = form.type() == Type::f32;
    if (is_free(operation)) {
      return (inputs & product) != 0 &&
             (form.opcode() != Opcode::mul || (is_single && (inputs & (scale | scaled_product)) != 0));
    }
    // A scale goes into a bare product even if the scaling has its rounding spelled out.
    const bool may_scale = form.opcode() == Opcode::mul ? form.has(Modifier::rn) : ends_in_product(form);
    return may_scale && is_single && (inputs & bare_product) != 0 && (inputs & scale) != 0;
  };
  std::vector<const Operation*> open;
  for_each_operation(program, [&](const Operation& operation) {
    if (is_open(operation)) open.push_back(&operation);
  });
  return open;
}

void require_settled_rounding(const Program& program) {
  if (const std::vector<const Operation*> open = find_open_roundings(program); !open.empty()) {
    refuse_at(program, *open.front(), Obstacle::rounding,
              "the assembler may round {} together with a product before it");
  }
}

void require_settled_loops(const Program& program) {
  const Procedure& kernel = program.kernel();
  const ControlFlow control(kernel);
  const std::vector<Flags> makers = find_makers(program);
  std::vector<Flags> carried(makers.size());  // the same, for a loop's phis and their copies alone
  for (const BlockId id : control.dominators.order()) {
    const Block& block = kernel.blocks[id];
    const auto comes_back = [&](BlockId from) { return control.dominators.is_back_edge(from, id); };
    if (std::ranges::any_of(control.predecessors[id], comes_back) && may_be_unrolled(block)) {
      for (const Phi& phi : block.phis) carried[phi.result] = makers[phi.result];
    }
    for (const Operation& operation : block.operations) {
      if (operation.opcode() == Opcode::mov) {
        for (const Value result : operation.results) carried[result] = any_input(operation, carried);
      }
      if (may_combine(any_input(operation, carried), operation)) {
        refuse_at(program, operation, Obstacle::unrolling,
                  "the assembler may unroll a loop and combine its {} with the round before");
      }
    }
  }
}

void require_same_bits_from_any_assembler(const Program& program) {
  require_settled_rounding(program);
  const std::vector<Flags> makers = find_makers(program);
  for_each_operation(program, [&](const Operation& operation) {
    if (may_combine(any_input(operation, makers), operation)) {
      refuse_at(program, operation, Obstacle::machine_code,
                "the assembler that made its machine code may have combined {} with what comes before");
    }
  });
}

}  // namespace ptxbind::ir
