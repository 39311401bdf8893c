// Works out indices and their comparisons from the launch's shape, which the assembler does not know. Kernels
// and other passes take a thread's number apart and put it together again, as in `i / n * n + i % n`.
#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "ir/analysis/index_values.hpp"
#include "ir/analysis/indices.hpp"
#include "ir/passes/edits.hpp"
#include "ir/ssa/builder.hpp"

namespace ptxbind::ir {
namespace {

/// Those that no undefined register leads to. The analysis takes such a register for whatever suits it, and a
/// compiler may compute with one and drop the result, so the others may not hold what their expressions say.
std::vector<bool> find_defined_values(const Program& program, const ControlFlow& flow) {
  std::vector<bool> is_defined(program.values.size());
  for (Value value = 0; value < is_defined.size(); ++value) {
    const ValueInfo::Kind kind = program.kind(value);
    is_defined[value] = !program.is_temporary(value) && kind != ValueInfo::Kind::undefined &&
                        kind != ValueInfo::Kind::assignable;
  }
  for (const BlockId id : flow.dominators.order()) {
    const Block& block = program.kernel().blocks[id];
    for (const Phi& phi : block.phis) {
      is_defined[phi.result] =
          std::ranges::all_of(phi.inputs, [&](const Phi::Input& input) { return is_defined[input.value]; });
    }
    for (const Operation& operation : block.operations) {
      bool all_are = true;
      for_each_use(operation,
                   [&](Value input) { all_are = all_are && (input == no_value || is_defined[input]); });
      for (const Value result : operation.results)
        is_defined[result] = all_are && program.is_temporary(result);
    }
  }
  return is_defined;
}

class IndexSimplifier {
 public:
  IndexSimplifier(Program& program, const std::optional<Shape>& shape)
      : program_(program),
        flow_(program.kernel()),
        indices_(program, shape),
        is_index_(find_index_values(program)),
        is_defined_(find_defined_values(program, flow_)) {}

  void run() {
    for (const BlockId id : flow_.dominators.order()) {
      if (!indices_.conditions(id)) continue;
      for (Operation& operation : program_.kernel().blocks[id].operations) {
        if (operation.guard || operation.replaces_store || operation.results.size() != 1 ||
            !program_.is_temporary(operation.results[0]) || !is_index_[operation.results[0]] ||
            !is_defined_[operation.results[0]])
          continue;
        operation.opcode() == Opcode::setp ? decide(operation, id) : reuse_earlier(operation, id);
      }
    }
    // Only now, since the analysis looks at the operations.
    for (const auto& [operation, base, constant] : changes_) {
      std::vector<Operation> made;
      Builder builder(program_, made);
      if (base == no_value) {
        builder.move(operation->results[0], builder.integer(constant));
      } else {
        builder.compute(Opcode::add, {}, Type::s32, {base, builder.integer(constant)});
        made.back().results = operation->results;
      }
      *operation = std::move(made.back());
    }
  }

 private:
  /// The operation's result is `base`, if there is one, plus `constant`.
  struct Change {
    Operation* operation;
    Value base;
    std::int64_t constant;
  };

  struct Earlier {
    Value value;
    BlockId block;
    std::int64_t constant;
  };

  /// Such an expression is the same wherever a thread computes it, and holds nothing of the kernel's data.
  bool follows_from_launch(const IndexExpression& expression) {
    return std::ranges::all_of(expression.terms, [&](const auto& each) {
      if (const auto known = is_from_launch_.find(each.first); known != is_from_launch_.end())
        return known->second;
      using Kind = Term::Kind;
      const Term& term = indices_.term(each.first);
      const bool has_formula =
          term.kind != Kind::counter && term.kind != Kind::selection && term.kind != Kind::opaque;
      const bool follows = has_formula && follows_from_launch(term.left) && follows_from_launch(term.right);
      return is_from_launch_[each.first] = follows;
    });
  }

  void decide(Operation& comparison, BlockId block) {
    const auto is_known = [&](Value input) { return follows_from_launch(indices_.bits(input)); };
    if (!is_integer(comparison.form->type()) || !std::ranges::all_of(comparison.inputs, is_known)) return;
    if (const std::optional<bool> holds = indices_.outcome(comparison.results[0], block))
      changes_.push_back({&comparison, no_value, *holds ? 1 : 0});
  }

  void reuse_earlier(Operation& operation, BlockId block) {
    const Value result = operation.results[0];
    if (!is_plain_integer(program_, operation) || size_of(program_.values[result].type) != 4) return;
    const IndexExpression expression = indices_.terms().without_remainders(indices_.bits(result));
    if (!follows_from_launch(expression)) return;
    const bool is_copy = operation.opcode() == Opcode::mov;
    if (expression.is_constant()) {
      if (!is_copy)
        changes_.push_back({&operation, no_value, static_cast<std::int32_t>(expression.constant)});
      return;
    }
    // Keeping only one for each expression misses a few, but takes constant time.
    const auto [place, is_new] = earlier_.try_emplace(expression.terms);
    Earlier& earlier = place->second;
    if (is_new || !flow_.dominators.dominates(earlier.block, block)) {
      earlier = {result, block, expression.constant};
    } else if (!is_copy) {
      const auto distance = static_cast<std::uint64_t>(expression.constant) - earlier.constant;
      changes_.push_back({&operation, earlier.value, static_cast<std::int32_t>(distance)});
    }
  }

  Program& program_;
  ControlFlow flow_;
  Indices indices_;
  std::vector<bool> is_index_, is_defined_;
  std::unordered_map<TermId, bool> is_from_launch_;
  std::map<decltype(IndexExpression::terms), Earlier> earlier_;
  std::vector<Change> changes_;
};

/// The conceal pass then hides what the assembler could make of it.
bool wants_simpler_indices(const Candidate& candidate, const Cluster& /*cluster*/) {
  return candidate.is_exposed;
}

std::string simplify_indices(Candidate& candidate, const Cluster& cluster) {
  // Shorter formulas and fewer branches let the second round decide more.
  for (int round = 0; round < 2; ++round)
    IndexSimplifier(candidate.program, known_shape(candidate, cluster)).run();
  return {};
}

}  // namespace

extern const Pass simplify_pass{.name = "simplify",
                                .failure = "indices not simplified",
                                .is_wanted = wants_simpler_indices,
                                .apply = simplify_indices};

}  // namespace ptxbind::ir
