#pragma once

#include <deque>
#include <numeric>
#include <vector>

#include "ir/analysis/instructions.hpp"
#include "ir/index.hpp"

namespace ptxbind::ir {

/// Which values each instruction of a kernel and its callees reads and writes, in whatever order they run.
/// A fact about a value thus holds wherever it is used. Compilers set most registers once, so little is lost.
class Flow {
 public:
  using Value = std::uint32_t;         ///< an index into `symbols()`
  static constexpr Value literal = 0;  ///< stands for every number

  struct Symbol {
    std::string_view name{};
    const Variable* variable = nullptr;  ///< null for numbers, labels, functions and special registers

    /// As an operand, its name stands for its address.
    bool is_in_memory() const { return variable != nullptr && variable->space != Space::reg; }
  };

  /// An instruction, or the passing of one argument or result of a call.
  struct Step {
    const Function* function = nullptr;
    std::size_t position = 0;  ///< in the function's body
    const Instruction* instruction = nullptr;
    Category category = Category::unknown;
    bool is_copy =
        false;  ///< each output is one of the inputs: a move, a selection or the passing of a value
    std::vector<Value> outputs{};
    std::vector<Value> inputs{};  ///< in the order of the operands, with vectors spread out

    Value input(std::size_t index) const { return index < inputs.size() ? inputs[index] : literal; }
  };

  Flow(const Index& index, const Function& kernel);

  /// Of a module with one kernel.
  explicit Flow(const Module& module);

  const Function& kernel() const { return *kernel_; }
  const Closure& closure() const { return closure_; }
  const std::vector<Symbol>& symbols() const { return symbols_; }
  const std::vector<Step>& steps() const { return steps_; }  ///< each function's in the order of its text

  /// For what passes through memory: a value with no name, and a copy that happens at an existing step.
  Value add_value();
  void add_copy(const Step& at, std::vector<Value> inputs, std::vector<Value> outputs);

  /// Joins `result_of(step)` into the facts about each step's outputs, until none changes.
  /// `fact.join(other)` says whether it changed, which it may do only a few times.
  template <class Fact, class Transfer>
  void solve(std::vector<Fact>& facts, const Transfer& result_of) const {
    std::deque<std::size_t> queue(steps_.size());
    std::iota(queue.begin(), queue.end(), 0);
    std::vector<bool> is_queued(steps_.size(), true);
    for (; !queue.empty(); queue.pop_front()) {
      const Step& step = steps_[queue.front()];
      is_queued[queue.front()] = false;
      const Fact result = result_of(step);
      for (const Value output : step.outputs) {
        if (!facts[output].join(result)) continue;
        for (const std::size_t reader : readers_[output]) {
          if (!is_queued[reader]) queue.push_back(reader);
          is_queued[reader] = true;
        }
      }
    }
  }

 private:
  class Builder;

  const Function* kernel_;
  Closure closure_;
  std::vector<Symbol> symbols_{Symbol{}};
  std::vector<Step> steps_;
  std::vector<std::vector<std::size_t>> readers_;
};

}  // namespace ptxbind::ir
