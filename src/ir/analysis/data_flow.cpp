#include "ir/analysis/data_flow.hpp"

#include <algorithm>

namespace ptxbind::ir {

bool passes_call_value(const Program& program, const Operation& operation) {
  const Category category = operation.category();
  if ((category != Category::load && category != Category::store) ||
      operation.form->space() != Space::param) {
    return false;
  }
  const Variable* variable = program.variable(operation.base());
  return variable != nullptr && variable->space == Space::param &&
         std::ranges::count(program.kernel().parameters, operation.base()) == 0;
}

DataFlow::DataFlow(const Program& program)
    : program_(program), readers_(program.values.size()), copies_(program.values.size()) {
  for (const Procedure& procedure : program.procedures) {
    for (const BlockId block : procedure.layout) {
      for (const Phi& phi : procedure.blocks[block].phis) {
        for (const Phi::Input& input : phi.inputs) add_copy(input.value, phi.result);
      }
    }
  }
  for_each_operation(program, [&](const Operation& operation) {
    for_each_use(operation, [&](Value value) { readers_[value].push_back(operations_.size()); });
    for (std::size_t i = 0; i < operation.fallbacks.size(); ++i)
      add_copy(operation.fallbacks[i], operation.results[i]);
    operations_.push_back(&operation);
  });
}

Value DataFlow::add_node() {
  readers_.emplace_back();
  copies_.emplace_back();
  return copies_.size() - 1;
}

bool DataFlow::follow_call(const Operation& call) {
  const Procedure* callee = program_.procedure(call.input(0));
  if (callee == nullptr || !callee->declaration.is_defined) return false;
  for (std::size_t i = 0; i < callee->parameters.size(); ++i)
    add_copy(call.input(i + 1), callee->parameters[i]);
  for (std::size_t i = 0; i < std::min(callee->results.size(), call.results.size()); ++i) {
    add_copy(callee->results[i], call.results[i]);
  }
  return true;
}

void DataFlow::follow_calls() {
  for (const Operation*& operation : operations_) {
    if (passes_call_value(program_, *operation)) {
      for (const Value result : operation->results) add_copy(operation->base(), result);
      for (std::size_t i = 2; i < operation->inputs.size(); ++i)
        add_copy(operation->inputs[i], operation->base());
      operation = nullptr;
    } else if (operation->category() == Category::call && follow_call(*operation)) {
      operation = nullptr;
    }
  }
}

}  // namespace ptxbind::ir
