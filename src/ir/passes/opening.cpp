#include "ir/passes/opening.hpp"

#include <algorithm>
#include <utility>

#include "ir/analysis/rounding.hpp"

namespace ptxbind::ir {
namespace {

// Bounds the recursion. No address that is worth an early load takes so many steps.
constexpr int deepest_formula = 300;

}  // namespace

bool may_run_in_vain(const Operation& operation) {
  const bool uses_carry = operation.form->has(Modifier::cc) || reads_carry(operation.opcode());
  return operation.category() == Category::compute && !is_arithmetic(operation) && !uses_carry;
}

bool only_indexes(const Operation& operation, const ArgumentLoads& arguments) {
  const auto is_argument = [&](Value result) { return arguments.slot(result).has_value(); };
  return may_run_in_vain(operation) || std::ranges::any_of(operation.results, is_argument);
}

void set_guard(Program& program, Operation& operation, const Guard& guard) {
  if (guard && !operation.guard) {
    for (const Value result : operation.results) {
      operation.fallbacks.push_back(
          result == no_value ? no_value
                             : program.add({ValueInfo::Kind::undefined, program.values[result].type}));
    }
  }
  operation.guard = guard;
}

Opening::Opening(Program& program, const Paths& paths)
    : program_(program),
      paths_(paths),
      post_dominators_(post_dominators(paths.flow())),
      arguments_(program),
      definitions_(program.values.size()) {
  for (const BlockId id : program.kernel().layout) {
    const Block& block = program.kernel().blocks[id];
    for (const Phi& phi : block.phis) definitions_[phi.result] = {.phi = &phi, .block = id};
    for (const Operation& operation : block.operations) {
      for (const Value result : operation.results) definitions_[result] = {&operation, nullptr, id};
    }
  }
}

bool Opening::can_compute(Value value, int depth) {
  if (!program_.is_temporary(value) || values_.contains(value)) return true;
  if (const auto known = computable_.find(value); known != computable_.end()) return known->second;
  const auto& [operation, phi, block] = definitions_[value];
  bool can = depth < deepest_formula && !paths_.is_in_cycle(block);
  if (phi != nullptr) {
    for (const Phi::Input& input : phi->inputs)
      can = can && can_compute(input.value, depth + 1) && can_decide_edge(input.from, depth + 1);
    can = can && size_of(program_.values[value].type) != 1 && size_of(program_.values[value].type) <= 8;
  } else {
    can = can && only_indexes(*operation, arguments_);
    for_each_use(*operation, [&](Value input) { can = can && can_compute(input, depth + 1); });
  }
  return computable_[value] = can;
}

/// The nearest block above that the same threads get to, if there is one.
BlockId Opening::twin_of(BlockId block) const {
  const Dominators& dominators = paths_.flow().dominators;
  BlockId above = dominators.parent(block);
  while (above != no_block && paths_.is_in_cycle(above)) above = dominators.parent(above);
  return above != no_block && post_dominators_.dominates(block, above) ? above : no_block;
}

bool Opening::can_decide(BlockId block, int depth) {
  if (depth >= deepest_formula || paths_.is_in_cycle(block)) return false;
  if (const auto known = decidable_.find(block); known != decidable_.end()) return known->second;
  const auto can_decide_way = [&](BlockId from) { return can_decide_edge(from, depth + 1); };
  const BlockId twin = twin_of(block);
  const bool can = twin != no_block ? can_decide(twin, depth + 1)
                                    : std::ranges::all_of(paths_.flow().predecessors[block], can_decide_way);
  return decidable_[block] = can;
}

bool Opening::can_decide_edge(BlockId from, int depth) {
  const std::optional<Operation>& exit = program_.kernel().blocks[from].exit;
  return can_decide(from, depth) &&
         (!exit || (exit->category() != Category::jump_table && can_compute(exit->guard.predicate, depth)));
}

bool Opening::can_foresee(const Position& access) {
  return can_compute(access.operation->base(), 0) && can_compute(access.operation->guard.predicate, 0) &&
         can_decide(access.block, 0);
}

Value Opening::value(Value original) {
  if (!program_.is_temporary(original)) return original;
  if (const auto known = values_.find(original); known != values_.end()) return known->second;
  const auto& [operation, phi, block] = definitions_[original];
  if (phi != nullptr) {
    const Value selected = select(*phi, block);
    return values_[original] = selected;
  }
  Operation moved = *operation;
  for_each_use(moved, [&](Value& input) { input = value(input); });
  for (const Value result : builder_.add(std::move(moved)).results) values_[result] = result;
  replacement(*operation).clear();
  return original;
}

Value Opening::select(const Phi& phi, BlockId block) {
  const std::size_t size = size_of(program_.values[phi.result].type);
  Value chosen = no_value;
  for (const Phi::Input& input : phi.inputs) {
    if (program_.kind(input.value) == ValueInfo::Kind::undefined) continue;
    Value own = value(input.value);
    if (!program_.is_temporary(own)) own = builder_.move(builder_.temporary(size), own).results[0];
    const Value is_taken = chosen == no_value ? no_value : edge_condition(input.from, block);
    if (is_taken == no_value) {
      chosen = own;
    } else if (size > 0) {
      chosen = builder_.compute(Opcode::selp, {}, bits_type(size), {own, chosen, is_taken});
    } else {
      const Value other = both(chosen, builder_.compute(Opcode::not_, {}, Type::pred, {is_taken}));
      chosen = builder_.compute(Opcode::or_, {}, Type::pred, {both(own, is_taken), other});
    }
  }
  return chosen != no_value ? chosen : phi.inputs.front().value;
}

Value Opening::both(Value first, Value second) {
  if (first == no_value || first == second) return second;
  return second == no_value ? first : builder_.compute(Opcode::and_, {}, Type::pred, {first, second});
}

Value Opening::truth(const Guard& guard) {
  const Value predicate = value(guard.predicate);
  return guard && guard.negated ? builder_.compute(Opcode::not_, {}, Type::pred, {predicate}) : predicate;
}

Value Opening::edge_condition(BlockId from, BlockId to) {
  const Block& source = program_.kernel().blocks[from];
  const Value is_reached = block_condition(from);
  const bool is_target = std::ranges::count(source.targets, to) > 0;
  if (!source.exit || !source.exit->guard || (is_target && source.next == to)) return is_reached;
  const Guard& guard = source.exit->guard;
  return both(is_reached, truth({guard.predicate, guard.negated == is_target}));
}

Value Opening::block_condition(BlockId block) {
  if (const auto known = conditions_.find(block); known != conditions_.end()) return known->second;
  Value any = no_value;
  if (const BlockId twin = twin_of(block); twin != no_block) {
    any = block_condition(twin);
  } else {
    for (const BlockId from : paths_.flow().predecessors[block]) {
      const Value way = edge_condition(from, block);
      if (way == no_value) return conditions_[block] = no_value;
      any = any == no_value ? way : builder_.compute(Opcode::or_, {}, Type::pred, {any, way});
    }
  }
  return conditions_[block] = any;
}

Value Opening::condition(const Position& position) {
  const Value is_reached = block_condition(position.block);
  return both(is_reached, truth(position.operation->guard));
}

void Opening::move_load(const Position& load) {
  const Operation& original = *load.operation;
  Operation moved = original;
  moved.inputs[0] = value(original.base());
  Builder in_place(program_, replacement(original));
  for (std::size_t i = 0; i < original.results.size(); ++i) {
    const Value result = original.results[i];
    if (result == no_value) continue;
    if (!original.guard || program_.kind(original.fallbacks[i]) == ValueInfo::Kind::undefined) {
      values_[result] = result;
      continue;
    }
    // What the register holds otherwise may not be known yet.
    const Type type = program_.values[result].type;
    moved.results[i] = program_.add({ValueInfo::Kind::temporary, type});
    moved.fallbacks[i] = program_.add({ValueInfo::Kind::undefined, type});
    Operation& choice = in_place.move(result, moved.results[i]);
    choice.guard = original.guard;
    choice.fallbacks = {original.fallbacks[i]};
  }
  set_guard(program_, moved, {condition(load)});
  builder_.add(std::move(moved));
}

void Opening::finish() {
  if (operations_.empty()) return;
  Procedure& kernel = program_.kernel();
  for (const BlockId id : kernel.layout) {
    std::vector<Operation>& operations = kernel.blocks[id].operations;
    for (Operation& operation : std::exchange(operations, {})) {
      if (const auto found = replacements_.find(&operation); found != replacements_.end()) {
        std::ranges::move(found->second, std::back_inserter(operations));
      } else {
        operations.push_back(std::move(operation));
      }
    }
  }
  const BlockId first = prepend_block(kernel);
  kernel.blocks[first].operations = std::move(operations_);
}

}  // namespace ptxbind::ir
