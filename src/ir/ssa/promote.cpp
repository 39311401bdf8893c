// The construction of Cytron and others, with phis only where a value is live.
#include "ir/ssa/promote.hpp"

#include <algorithm>
#include <utility>

#include "ir/ssa/control_flow.hpp"

namespace ptxbind::ir {
namespace {

using ValueKind = ValueInfo::Kind;

Edges dominance_frontiers(const ControlFlow& flow) {
  Edges frontiers(flow.successors.size());
  for (const BlockId join : flow.dominators.order()) {
    for (BlockId block : flow.predecessors[join]) {
      for (; block != flow.dominators.parent(join); block = flow.dominators.parent(block)) {
        if (!frontiers[block].empty() && frontiers[block].back() == join) break;
        frontiers[block].push_back(join);
      }
    }
  }
  return frontiers;
}

class Promoter {
 public:
  Promoter(Program& program, Procedure& procedure)
      : program_(program),
        procedure_(procedure),
        flow_(procedure),
        frontiers_(dominance_frontiers(flow_)),
        marks_(procedure.blocks.size()),
        new_phis_(procedure.blocks.size()) {}

  void run() {
    drop_unreachable_blocks();
    for (const BlockId block : procedure_.layout) survey(block);
    for (std::size_t i = 0; i < registers_.size(); ++i) place_phis(i);
    for (const BlockId block : flow_.dominators.tree_order()) rename(block);
  }

 private:
  struct Definition {
    BlockId block;
    Value value;
  };

  struct Register {
    Type type;
    std::vector<BlockId> setters{};
    std::vector<BlockId> readers{};  // before they set it
    std::vector<Definition> definitions{};
    Value undefined = no_value;
  };

  // Each holds the number of the last register for which it was true of a block.
  struct Marks {
    std::size_t sets = SIZE_MAX, is_live = SIZE_MAX, is_joined = SIZE_MAX;
  };

  bool is_assignable(Value value) const { return program_.kind(value) == ValueKind::assignable; }

  // An assignable's number is its place in `registers_`, counted from 1.
  Register& register_of(Value value) {
    ValueInfo& info = program_.values[value];
    if (info.number == 0) {
      registers_.push_back({info.type});
      info.number = std::ssize(registers_);
    }
    return registers_[info.number - 1];
  }

  void drop_unreachable_blocks() {
    const auto is_unreachable = [&](BlockId block) { return !flow_.dominators.is_reachable(block); };
    std::erase_if(procedure_.layout, is_unreachable);
    for (const BlockId block : procedure_.layout) {
      for (Phi& phi : procedure_.blocks[block].phis) {
        std::erase_if(phi.inputs, [&](const Phi::Input& input) { return is_unreachable(input.from); });
      }
    }
  }

  void survey(BlockId block) {
    const auto ends_here = [&](const std::vector<BlockId>& blocks) {
      return !blocks.empty() && blocks.back() == block;
    };
    for_each_in_block(procedure_.blocks[block], [&](Operation& operation) {
      if (operation.guard && operation.fallbacks.empty()) {
        for (const Value result : operation.results) {
          operation.fallbacks.push_back(is_assignable(result) ? result : no_value);
        }
      }
      for_each_use(operation, [&](Value value) {
        if (!is_assignable(value)) return;
        Register& read = register_of(value);
        if (!ends_here(read.setters) && !ends_here(read.readers)) read.readers.push_back(block);
      });
      for (const Value result : operation.results) {
        if (is_assignable(result) && !ends_here(register_of(result).setters)) {
          register_of(result).setters.push_back(block);
        }
      }
    });
  }

  void place_phis(std::size_t number) {
    Register& each = registers_[number];
    const auto is_dominated = [&](BlockId reader) {
      return reader != each.setters[0] && flow_.dominators.dominates(each.setters[0], reader);
    };
    if (each.setters.empty() || (each.setters.size() == 1 && std::ranges::all_of(each.readers, is_dominated)))
      return;

    for (const BlockId block : each.setters) marks_[block].sets = number;
    std::vector<BlockId> work = std::move(each.readers);
    while (!work.empty()) {
      const BlockId block = work.back();
      work.pop_back();
      if (std::exchange(marks_[block].is_live, number) == number) continue;
      for (const BlockId from : flow_.predecessors[block]) {
        if (marks_[from].sets != number) work.push_back(from);
      }
    }
    for (work = std::move(each.setters); !work.empty();) {
      const BlockId block = work.back();
      work.pop_back();
      for (const BlockId join : frontiers_[block]) {
        if (marks_[join].is_live != number || std::exchange(marks_[join].is_joined, number) == number)
          continue;
        std::vector<Phi>& phis = procedure_.blocks[join].phis;
        new_phis_[join].emplace_back(phis.size(), number);
        phis.push_back({program_.add({ValueKind::temporary, each.type})});
        work.push_back(join);
      }
    }
  }

  // Blocks come in the tree's preorder,
  // so a definition that does not dominate this one dominates no later one.
  Value current(Register& read, BlockId block) {
    std::vector<Definition>& stack = read.definitions;
    while (!stack.empty() && !flow_.dominators.dominates(stack.back().block, block)) stack.pop_back();
    if (!stack.empty()) return stack.back().value;
    if (read.undefined == no_value) read.undefined = program_.add({ValueKind::undefined, read.type});
    return read.undefined;
  }

  void rename(BlockId id) {
    Block& block = procedure_.blocks[id];
    for (const auto& [phi, number] : new_phis_[id]) {
      registers_[number].definitions.push_back({id, block.phis[phi].result});
    }
    for_each_in_block(block, [&](Operation& operation) {
      for_each_use(operation, [&](Value& value) {
        if (is_assignable(value)) value = current(register_of(value), id);
      });
      for (Value& result : operation.results) {
        if (!is_assignable(result)) continue;
        Register& set = register_of(result);
        result = program_.add({ValueKind::temporary, set.type});
        set.definitions.push_back({id, result});
      }
    });
    for (const BlockId to : flow_.successors[id]) {
      for (const auto& [phi, number] : new_phis_[to]) {
        procedure_.blocks[to].phis[phi].inputs.push_back({id, current(registers_[number], id)});
      }
    }
  }

  Program& program_;
  Procedure& procedure_;
  ControlFlow flow_;
  Edges frontiers_;
  std::vector<Marks> marks_;
  std::vector<std::vector<std::pair<std::size_t, std::size_t>>> new_phis_;  // a phi's place, and its register
  std::vector<Register> registers_;
};

}  // namespace

void promote(Program& program, Procedure& procedure) { Promoter(program, procedure).run(); }

}  // namespace ptxbind::ir
