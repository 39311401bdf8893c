// Replaces integer divisions whose divisors have become constants, as in `i / width` and `i % width`.
#include <unordered_map>
#include <utility>

#include "ir/analysis/indices.hpp"
#include "ir/passes/division.hpp"
#include "ir/passes/edits.hpp"

namespace ptxbind::ir {
namespace {

bool is_whole_division(const Program& program, const Operation& operation) {
  const Type type = operation.form->type();
  return (operation.opcode() == Opcode::div || operation.opcode() == Opcode::rem) && is_integer(type) &&
         size_of(type) >= 4 && !operation.guard && program.is_temporary(operation.results[0]) &&
         program.is_temporary(operation.input(0));
}

/// By their results.
std::unordered_map<Value, Division> find_constant_divisions(const Candidate& candidate,
                                                            const Cluster& cluster) {
  Indices indices(candidate.program, known_shape(candidate, cluster));
  std::unordered_map<Value, Division> divisions;
  for_each_in_procedure(candidate.program.kernel(), [&](const Operation& operation) {
    if (!is_whole_division(candidate.program, operation)) return;
    const Type type = operation.form->type();
    const Type with_sign = integer_type(size_of(type), true);
    const std::optional<IndexExpression> divisor = indices.exact(operation.input(1), with_sign);
    if (!divisor || !divisor->is_constant() || divisor->constant < 1) return;
    const std::optional<IndexExpression> dividend = indices.exact(operation.input(0), with_sign);
    divisions[operation.results[0]] = {operation.input(0), divisor->constant, type,
                                       !dividend || indices.range(*dividend).low < 0};
  });
  return divisions;
}

/// Only another pass can have made a divisor constant that the source's compiler did not see.
bool wants_divisions_replaced(const Candidate& candidate, const Cluster& /*cluster*/) {
  bool divides = false;
  for_each_in_procedure(candidate.program.kernel(), [&](const Operation& each) {
    divides |= is_whole_division(candidate.program, each);
  });
  return candidate.is_exposed && divides;
}

std::string replace_divisions(Candidate& candidate, const Cluster& cluster) {
  const std::unordered_map<Value, Division> divisions = find_constant_divisions(candidate, cluster);
  Procedure& kernel = candidate.program.kernel();
  for (const BlockId id : kernel.layout) {
    std::vector<Operation>& operations = kernel.blocks[id].operations;
    Builder builder(candidate.program, operations);
    for (Operation& operation : std::exchange(operations, {})) {
      const auto found = operation.results.empty() ? divisions.end() : divisions.find(operation.results[0]);
      if (found == divisions.end()) {
        builder.add(std::move(operation));
        continue;
      }
      (operation.opcode() == Opcode::div ? add_quotient : add_remainder)(builder, found->second);
      operations.back().results = operation.results;
    }
  }
  return {};
}

}  // namespace

extern const Pass divide_pass{.name = "divide",
                              .failure = "divisions kept",
                              .is_wanted = wants_divisions_replaced,
                              .apply = replace_divisions};

}  // namespace ptxbind::ir
