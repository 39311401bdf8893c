#include "ir/analysis/exposure.hpp"

#include <algorithm>
#include <numeric>

#include "ir/analysis/index_values.hpp"
#include "ir/analysis/indices.hpp"
#include "ir/analysis/overwritten_stores.hpp"
#include "ir/analysis/rounding.hpp"

namespace ptxbind::ir {
namespace {

using ValueKind = ValueInfo::Kind;

// Of a `duplicate`, the assembler can learn only that it equals another value.
constexpr unsigned exposed = 1, forwarded = 2, duplicate = 4;

bool moves_bits(const Operation& operation) {
  return operation.opcode() == Opcode::mov || operation.opcode() == Opcode::selp;
}

// A use stays if the assembler cannot drop it without dropping the value's definition.
struct Uses {
  BlockId block = no_block;  // of the definition
  std::uint32_t all = 0, staying = 0;
  bool may_combine = false;
};

}  // namespace

Exposure::Exposure(const Program& program, Equality equality)
    : program_(program),
      flow_(program.kernel()),
      sources_(program.values.size()),
      is_index_(find_index_values(program)),
      knowledge_(find_load_knowledge(program, flow_)),
      is_inert_(sources_.size()) {
  find_sources();
  find_loaded_copies();
  if (equality == Equality::concealed_late) find_inert_operations();
  find_exposed();
}

bool Exposure::is_exposed(Value value) const { return (flags_[value].bits & (exposed | duplicate)) != 0; }
bool Exposure::is_forwarded(Value value) const { return (flags_[value].bits & forwarded) != 0; }

bool Exposure::passes_on(const Operation& operation, Value value) const {
  return flags_[value].bits == duplicate && !operation.results.empty() && is_inert_[operation.results[0]];
}

bool Exposure::computes_data(const Operation& operation) const {
  if (is_arithmetic(operation)) return true;
  return operation.category() == Category::compute && !moves_bits(operation) && !operation.is_added &&
         std::ranges::none_of(operation.results, [&](Value result) { return is_index_[result]; });
}

unsigned Exposure::flags_of(const Operation& operation, const std::vector<Flags>& facts) const {
  const Opcode opcode = operation.opcode();
  const unsigned by_guard = facts[operation.guard.predicate].bits & exposed;
  const auto is_index = [&](Value result) { return is_index_[result]; };
  const bool may_steer = std::ranges::any_of(operation.results, is_index);
  if (const LoadKnowledge known = knowledge_[operation.results[0]];
      known != LoadKnowledge::anything && !may_steer)
    return known == LoadKnowledge::equality ? duplicate : 0;
  if (operation.is_added) {
    const bool is_move =
        (opcode == Opcode::mov || opcode == Opcode::cvt) && program_.is_temporary(operation.input(0));
    return exposed | (is_move ? forwarded : 0);
  }
  // The assembler may find two addresses equal now, and with them what is loaded and stored there.
  const bool loads = operation.category() == Category::load && operation.form->space() != Space::param;
  if (loads || reads_carry(opcode)) return exposed;
  if (computes_data(operation)) {
    const auto is_exposed_predicate = [&](Value input) {
      return program_.values[input].type == Type::pred && facts[input].bits != 0;
    };
    if (std::ranges::any_of(operation.inputs, is_exposed_predicate)) return exposed;
    return by_guard | (is_inert_[operation.results[0]] ? any_input(operation, facts).bits & duplicate : 0);
  }
  if (operation.category() == Category::call) return 0;
  const unsigned inputs = any_input(operation, facts).bits;
  if (moves_bits(operation) && !may_steer) return by_guard | inputs;
  return by_guard | (inputs != 0 ? exposed : 0) | (moves_bits(operation) ? inputs & forwarded : 0);
}

// A pass may hand one load to several uses. That shows the assembler no more than that they are equal.
void Exposure::find_loaded_copies() {
  for (const BlockId id : flow_.dominators.order()) {
    for (const Operation& operation : program_.kernel().blocks[id].operations) {
      const auto is_undefined = [&](Value value) { return program_.kind(value) == ValueKind::undefined; };
      if (!std::ranges::all_of(operation.fallbacks, is_undefined)) {
        for (const Value result : operation.results) knowledge_[result] = LoadKnowledge::anything;
      } else if (operation.is_copy() && operation.is_added && program_.is_temporary(operation.results[0]) &&
                 knowledge_[operation.inputs[0]] != LoadKnowledge::anything) {
        knowledge_[operation.results[0]] = LoadKnowledge::equality;
      }
    }
  }
}

void Exposure::find_inert_operations() {
  const auto is_plain = [&](const Operation& operation) {
    return is_arithmetic(operation) && operation.results.size() == 1 && !operation.is_added &&
           !is_bare(operation) && operation.form->type() != Type::f32x2 && !is_index_[operation.results[0]];
  };
  const auto is_sum = [&](const Operation& operation) {
    const Opcode opcode = operation.opcode();
    return is_plain(operation) && (opcode == Opcode::add || opcode == Opcode::sub || opcode == Opcode::fma);
  };
  const auto is_product = [&](const Operation& each) {
    return is_plain(each) && each.opcode() == Opcode::mul;
  };
  // A product may combine with whatever else computes, before it or after it.
  const auto is_other = [&](const Operation& each) {
    if (each.category() == Category::call || passes_call_value(program_, each)) return true;
    return each.category() == Category::compute && !moves_bits(each) && !is_sum(each) && !is_product(each);
  };
  const Procedure& kernel = program_.kernel();
  std::vector<Value> networks(sources_.size());  // of values that are moved into each other, as a forest
  std::iota(networks.begin(), networks.end(), 0);
  const auto network = [&](Value value) {
    while (networks[value] != value) value = networks[value] = networks[networks[value]];
    return value;
  };
  const auto link = [&](Value from, Value to) {
    if (program_.is_temporary(from) && program_.is_temporary(to)) networks[network(from)] = network(to);
  };
  for (const BlockId id : kernel.layout) {
    for (const Phi& phi : kernel.blocks[id].phis) {
      for (const Phi::Input& input : phi.inputs) link(input.value, phi.result);
    }
  }
  for_each_in_procedure(kernel, [&](const Operation& operation) {
    for (std::size_t i = 0; i < operation.fallbacks.size(); ++i)
      link(operation.fallbacks[i], operation.results[i]);
    if (!moves_bits(operation)) return;
    for (const Value result : operation.results) {
      for (const Value input : operation.inputs) {
        if (program_.values[input].type != Type::pred) link(input, result);
      }
    }
  });
  std::vector<bool> is_made_by_other(networks.size());
  std::vector<bool> is_read_by_other(networks.size());
  for_each_in_procedure(kernel, [&](const Operation& operation) {
    if (!is_other(operation)) return;
    for (const Value result : operation.results) is_made_by_other[network(result)] = true;
    for (const Value input : operation.inputs) is_read_by_other[network(input)] = true;
  });
  for_each_in_procedure(kernel, [&](const Operation& operation) {
    const auto may_combine = [&](Value input) { return is_made_by_other[network(input)]; };
    if (is_sum(operation) || (is_product(operation) && !is_read_by_other[network(operation.results[0])] &&
                              std::ranges::none_of(operation.inputs, may_combine)))
      is_inert_[operation.results[0]] = true;
  });
}

void Exposure::find_sources() {
  std::iota(sources_.begin(), sources_.end(), 0);
  for (const BlockId id : flow_.dominators.order()) {
    const Block& block = program_.kernel().blocks[id];
    for (const Phi& phi : block.phis) {
      Value only = no_value;
      for (const Phi::Input& input : phi.inputs) {
        if (program_.kind(input.value) == ValueKind::undefined) continue;
        const bool is_same = (only == no_value || only == sources_[input.value]) &&
                             !flow_.dominators.is_back_edge(input.from, id);
        only = is_same ? sources_[input.value] : phi.result;
      }
      if (only != no_value) sources_[phi.result] = only;
    }
    for (const Operation& operation : block.operations) {
      if (operation.is_copy() && !operation.is_added && program_.is_temporary(operation.results[0])) {
        sources_[operation.results[0]] = sources_[operation.inputs[0]];
      }
    }
  }
}

void Exposure::find_exposed() {
  const Procedure& kernel = program_.kernel();
  DataFlow flow(program_);
  // A node for each block: whether an exposed value may decide from where control comes to it.
  std::vector<Value> decided(kernel.blocks.size());
  for (const BlockId id : kernel.layout) decided[id] = flow.add_node();
  std::vector<BlockId> seen_for(kernel.blocks.size(), no_block);
  for (const BlockId join : kernel.layout) {
    if (flow_.predecessors[join].size() < 2) continue;
    const BlockId top = flow_.dominators.parent(join);
    for (BlockId id : flow_.predecessors[join]) {
      for (; std::exchange(seen_for[id], join) != join; id = flow_.dominators.parent(id)) {
        if (const auto& exit = kernel.blocks[id].exit) {
          for_each_use(*exit, [&](Value condition) { flow.add_copy(condition, decided[join]); });
        }
        if (id == top) break;
        flow.add_copy(decided[id], decided[join]);
      }
    }
    for (const Phi& phi : kernel.blocks[join].phis) {
      if (sources_[phi.result] == phi.result) flow.add_copy(decided[join], phi.result);
    }
  }
  std::vector<Flags> facts(flow.size());
  for (Value value = 0; value < program_.values.size(); ++value) {
    if (program_.values[value].is_axis() || program_.kind(value) == ValueKind::name)
      facts[value].bits = exposed;
  }
  flow.solve(facts, [&](const Operation& operation) {
    const bool sets_predicate = program_.values[operation.results[0]].type == Type::pred;
    return Flags{flags_of(operation, facts) & (sets_predicate ? exposed : ~0U)};
  });
  flags_ = std::move(facts);
}

bool Exposure::depends_on_dead_code() const {
  const Procedure& kernel = program_.kernel();
  const std::vector<const Operation*> definitions = find_definitions(program_);
  const auto overwritten = find_overwritten_stores(program_);
  const Dominators after = post_dominators(flow_);
  const auto is_copy = [&](Value result) { return sources_[result] != result; };
  std::vector<Uses> uses(sources_.size());
  for (const BlockId id : kernel.layout) {
    for (const Phi& phi : kernel.blocks[id].phis) uses[phi.result].block = id;
    for (const Operation& operation : kernel.blocks[id].operations) {
      for (const Value result : operation.results) uses[result].block = id;
    }
  }
  bool spans_blocks = false;
  const auto count = [&](Value value, BlockId user, bool stays) {
    Uses& own = uses[sources_[value]];
    ++own.all;
    own.staying +=
        stays && own.block != no_block && (user == own.block || after.dominates(user, own.block)) ? 1 : 0;
  };
  const auto visit = [&](const Operation& operation, BlockId id) {
    if (!operation.results.empty() && is_copy(operation.results[0])) return;
    const auto stays = [&](Value result) { return uses[result].staying > 0; };
    const bool is_needed = (operation.category() != Category::compute &&
                            operation.category() != Category::load && !overwritten.contains(&operation)) ||
                           std::ranges::any_of(operation.results, stays);
    for_each_use(operation, [&](Value value) {
      // Another operand may decide the result alone, as 0 decides a product of integers.
      const auto may_decide = [&](Value other) {
        const bool is_concealed = computes_data(operation) && program_.values[other].type != Type::pred;
        return other != value && is_exposed(other) && !is_concealed &&
               operation.category() == Category::compute;
      };
      count(value, id,
            is_needed && !is_exposed(operation.guard.predicate) &&
                std::ranges::none_of(operation.inputs, may_decide));
      const Operation* maker = definitions[sources_[value]];
      if (maker == nullptr || !may_combine(*maker, operation)) return;
      uses[sources_[value]].may_combine = true;
      spans_blocks |= uses[sources_[value]].block != id;
    });
  };
  // Backwards, so that a value's uses come before it. Those of a loop's next round do not count as staying.
  const std::vector<BlockId>& order = flow_.dominators.order();
  std::for_each(order.rbegin(), order.rend(), [&](BlockId id) {
    const Block& block = kernel.blocks[id];
    if (block.exit) visit(*block.exit, id);
    std::for_each(block.operations.rbegin(), block.operations.rend(),
                  [&](const Operation& each) { visit(each, id); });
    for (const Phi& phi : block.phis) {
      for (const Phi::Input& input : phi.inputs) {
        const bool is_sure = flow_.successors[input.from].size() == 1 && uses[phi.result].staying > 0;
        if (!is_copy(phi.result)) count(input.value, input.from, is_sure);
      }
    }
  });
  return spans_blocks || std::ranges::any_of(uses, [](const Uses& each) {
           return each.may_combine && each.all > 1 && each.staying < each.all;
         });
}

}  // namespace ptxbind::ir
