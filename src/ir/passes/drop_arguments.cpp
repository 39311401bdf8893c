// A fused kernel has the parameters of all its stages. This drops those that only dead code reads.
#include <algorithm>

#include "ir/analysis/bounds_check.hpp"
#include "ir/passes/pass.hpp"

namespace ptxbind::ir {
namespace {

// Floating-point code stays, as does a move that stands for a store: the conceal pass counts those uses.
bool is_removable(const Operation& operation) {
  if (operation.is_added || !only_computes(operation) || operation.form->has(Modifier::cc)) return false;
  return operation.category() == Category::load || !operation.form->has_floats();
}

// Returns how often each value is still used.
std::vector<std::uint32_t> remove_dead_integer_code(Program& program) {
  Procedure& kernel = program.kernel();
  std::vector<std::uint32_t> uses(program.values.size());
  for (const BlockId id : kernel.layout) {
    for (const Phi& phi : kernel.blocks[id].phis) {
      for (const Phi::Input& input : phi.inputs) ++uses[input.value];
    }
  }
  for_each_in_procedure(
      kernel, [&](const Operation& each) { for_each_use(each, [&](Value value) { ++uses[value]; }); });
  const auto remove_if_dead = [&](Operation& operation) {
    const auto is_used = [&](Value result) { return result != no_value && uses[result] > 0; };
    if (!is_removable(operation) || std::ranges::any_of(operation.results, is_used)) return;
    for_each_use(operation, [&](Value value) { --uses[value]; });
    operation.form = nullptr;
  };
  std::vector<BlockId> order = ControlFlow(kernel).dominators.order();
  std::ranges::reverse(order);  // so that a value's uses go before it does
  for (const BlockId id : order) {
    std::vector<Operation>& operations = kernel.blocks[id].operations;
    std::for_each(operations.rbegin(), operations.rend(), remove_if_dead);
    std::erase_if(operations, [](const Operation& operation) { return !operation.form; });
  }
  return uses;
}

bool wants_drop_arguments(const Candidate& /*candidate*/, const Cluster& cluster) {
  return cluster.chains[0].size() > 1 || cluster.chains[0][0].is_rewritten;
}

std::string apply_drop_arguments(Candidate& candidate, const Cluster& /*cluster*/) {
  const std::vector<std::uint32_t> uses = remove_dead_integer_code(candidate.program);
  std::vector<Value>& parameters = candidate.program.kernel().parameters;
  std::vector<ArgumentPlan> kept;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (uses[parameters[i]] > 0) kept.push_back(candidate.arguments[i]);
  }
  candidate.arguments = std::move(kept);
  std::erase_if(parameters, [&](Value parameter) { return uses[parameter] == 0; });
  return {};
}

}  // namespace

extern const Pass drop_arguments_pass{.name = "drop-arguments",
                                      .failure = "not fused",
                                      .is_optional = false,
                                      .is_wanted = wants_drop_arguments,
                                      .apply = apply_drop_arguments};

}  // namespace ptxbind::ir
