// Issues the loads of each stretch of straight code together, ahead of its stores and divisions, in a loop or
// a branch too. The assembler moves no load past a store that might alias it, nor past a division's branch.
#include <algorithm>
#include <unordered_map>

#include "ir/passes/edits.hpp"
#include "ir/passes/memory_order.hpp"
#include "ir/passes/opening.hpp"

namespace ptxbind::ir {
namespace {

/// A part of a block, and which of its operations go to its start.
class Stretch {
 public:
  Stretch(const Operation* first, const ArgumentLoads& arguments) : first_(first), arguments_(arguments) {}

  std::span<const Operation> operations() const { return {first_, is_early_.size()}; }
  std::size_t registers() const { return registers_; }

  /// Takes in the next operation. If it is a load that may pass the others, it goes first if its address can.
  void extend(bool may_pass) {
    const std::size_t place = is_early_.size();
    const Operation& operation = first_[place];
    bool is_foreseen = true;
    for_each_use(operation, [&](Value value) {
      const auto found = places_.find(value);
      is_foreseen &= found == places_.end() || is_movable_[found->second];
    });
    is_early_.push_back(false);
    is_movable_.push_back(is_foreseen && (may_pass || only_indexes(operation, arguments_)));
    for (const Value result : operation.results) {
      if (result != no_value) places_[result] = place;
    }
    has_obstacle_ |= holds_up_loads(operation);
    if (!is_foreseen || !may_pass) return;
    bring_forward(place);
    registers_ += registers_filled(operation);
    gains_ += has_obstacle_ ? 1 : 0;
  }

  /// Returns how many loads have passed something that would have held them up.
  std::size_t append_to(std::vector<Operation>& ordered) const {
    for (const bool early : {true, false}) {
      for (std::size_t i = 0; i < is_early_.size(); ++i) {
        if (early == (gains_ > 0 && is_early_[i])) ordered.push_back(first_[i]);
      }
    }
    return gains_;
  }

 private:
  void bring_forward(std::size_t load) {
    for (std::vector<std::size_t> work{load}; !work.empty();) {
      const std::size_t place = work.back();
      work.pop_back();
      if (is_early_[place]) continue;
      is_early_[place] = true;
      for_each_use(first_[place], [&](Value value) {
        if (const auto found = places_.find(value); found != places_.end()) work.push_back(found->second);
      });
    }
  }

  const Operation* first_;
  const ArgumentLoads& arguments_;
  std::vector<bool> is_movable_, is_early_;
  std::unordered_map<Value, std::size_t> places_;
  std::size_t registers_ = 0;
  std::size_t gains_ = 0;
  bool has_obstacle_ = false;
};

// Bounds the time, which is the square of a stretch's length.
constexpr std::size_t longest_stretch = 1000;

std::string group_loads(Candidate& candidate, const Cluster& cluster) {
  Program& program = candidate.program;
  expose(candidate);
  MemoryOrder order(candidate, cluster);
  const ArgumentLoads arguments(program);
  std::vector<std::vector<Operation>> ordered(program.kernel().blocks.size());
  std::size_t loads = 0;
  for (const BlockId id : program.kernel().layout) {
    const std::vector<Operation>& operations = program.kernel().blocks[id].operations;
    for (std::size_t next = 0; next < operations.size();) {
      Stretch stretch(&operations[next], arguments);
      for (bool goes_on = true; goes_on && next < operations.size(); ++next) {
        const Operation& operation = operations[next];
        stretch.extend(order.may_go_before(operation, stretch.operations()));
        goes_on = !orders_threads(operation) && operation.category() != Category::call &&
                  operation.opcode() != Opcode::pragma &&
                  stretch.registers() < cluster.tuning.early_registers &&
                  stretch.operations().size() < longest_stretch;
      }
      loads += stretch.append_to(ordered[id]);
    }
  }
  for (const BlockId id : program.kernel().layout)
    program.kernel().blocks[id].operations = std::move(ordered[id]);
  return loads > 0 ? fmt::format("loads issued ahead of stores and divisions: {}", loads) : std::string();
}

}  // namespace

extern const Pass group_pass{
    .name = "group", .failure = "no loads grouped", .check = require_movable_accesses, .apply = group_loads};

}  // namespace ptxbind::ir
