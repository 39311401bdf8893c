#pragma once

#include <deque>
#include <utility>
#include <vector>

#include "ir/ssa/program.hpp"

namespace ptxbind::ir {

/// Spreads facts about values from operations to their results, and along copies, until nothing changes.
/// Phis and fallbacks are copies from the start.
class DataFlow {
 public:
  explicit DataFlow(const Program& program);

  /// Makes the passing of arguments and results a copy too. A call's `.param` variable then stands for what
  /// it holds, and the loads, stores and calls that pass it are not given to `solve`'s function.
  void follow_calls();

  /// For what is no value, such as the contents of memory.
  Value add_node();
  void add_copy(Value from, Value to) { copies_[from].push_back(to); }

  std::size_t size() const { return copies_.size(); }

  /// `fact.join(other)` says whether it changed, which it may do only a few times.
  template <class Fact, class Transfer>
  void solve(std::vector<Fact>& facts, const Transfer& result_of) const {
    std::deque<Value> changed;
    const auto join = [&](Value value, const Fact& fact) {
      if (value != no_value && facts[value].join(fact)) changed.push_back(value);
    };
    const auto apply = [&](std::size_t index) {
      const Operation* operation = operations_[index];
      if (operation == nullptr || operation->results.empty()) return;
      const Fact fact = result_of(*operation);
      for (const Value result : operation->results) join(result, fact);
    };
    for (std::size_t i = 0; i < operations_.size(); ++i) apply(i);
    for (Value from = 0; from < copies_.size(); ++from) {
      for (const Value to : copies_[from]) join(to, facts[from]);
    }
    for (; !changed.empty(); changed.pop_front()) {
      for (const Value to : copies_[changed.front()]) join(to, facts[changed.front()]);
      for (const std::uint32_t reader : readers_[changed.front()]) apply(reader);
    }
  }

 private:
  bool follow_call(const Operation& call);

  const Program& program_;
  std::vector<const Operation*> operations_;  // null where one has become a copy
  std::vector<std::vector<std::uint32_t>> readers_;
  std::vector<std::vector<Value>> copies_;
};

/// The simplest fact: a set of things that a value may be.
struct Flags {
  unsigned bits = 0;
  bool join(Flags other) { return (other.bits & ~std::exchange(bits, bits | other.bits)) != 0; }
};

inline Flags any_input(const Operation& operation, const std::vector<Flags>& facts) {
  Flags any;
  for (const Value input : operation.inputs) any.bits |= facts[input].bits;
  return any;
}

/// Whether it loads or stores a `.param` variable of a call, by its name.
bool passes_call_value(const Program& program, const Operation& operation);

}  // namespace ptxbind::ir
