#include "ir/analysis/index_values.hpp"

#include <algorithm>

#include "ir/analysis/rounding.hpp"

namespace ptxbind::ir {

std::vector<bool> find_index_values(const Program& program) {
  const Procedure& kernel = program.kernel();
  std::vector<bool> is_index(program.values.size());
  std::vector<std::vector<Value>> made_of(is_index.size());
  std::vector<Value> work;
  for (const BlockId id : kernel.layout) {
    const Block& block = kernel.blocks[id];
    for (const Phi& phi : block.phis) {
      for (const Phi::Input& input : phi.inputs) made_of[phi.result].push_back(input.value);
    }
    if (block.exit) for_each_use(*block.exit, [&](Value value) { work.push_back(value); });
    for (const Operation& operation : block.operations) {
      if (operation.form->layout().find('[') != std::string::npos) {
        work.insert(work.end(), {operation.input(0), operation.base(), operation.guard.predicate});
      } else if (operation.category() == Category::compute && !is_arithmetic(operation)) {
        for (const Value result : operation.results)
          for_each_use(operation, [&](Value value) { made_of[result].push_back(value); });
      }
    }
  }
  while (!work.empty()) {
    const Value value = work.back();
    work.pop_back();
    if (value == no_value || is_index[value]) continue;
    is_index[value] = true;
    work.insert(work.end(), made_of[value].begin(), made_of[value].end());
  }
  return is_index;
}

std::vector<Constant> find_index_arguments(const Program& program) {
  const ArgumentLoads loads(program);
  const std::vector<bool> is_index = find_index_values(program);
  std::vector<Constant> found;
  for_each_in_procedure(program.kernel(), [&](const Operation& operation) {
    for (const Value result : operation.results) {
      const std::optional<Slot> slot = loads.slot(result);
      if (!slot || !is_index[result] || !is_integer(operation.form->type())) continue;
      const Constant each{*slot, static_cast<std::uint32_t>(size_of(operation.form->type()))};
      if (std::ranges::count(found, each) == 0) found.push_back(each);
    }
  });
  return found;
}

}  // namespace ptxbind::ir
