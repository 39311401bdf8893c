#include "ir/analysis/flow.hpp"

#include <unordered_map>

#include "ir/analysis/symbols.hpp"
#include "ir/kernel.hpp"

namespace ptxbind::ir {

class Flow::Builder {
 public:
  Builder(Flow& flow, const Index& index) : flow_(flow), index_(index) {
    for (const Function* function : flow.closure_.functions) {
      scopes_.emplace(function, Scope{Symbols(*function)});
    }
  }

  void add(const Function& function) {
    for (std::size_t position = 0; position < function.body.size(); ++position) {
      const auto* instruction = std::get_if<Instruction>(&function.body[position]);
      if (instruction == nullptr) continue;
      Step step{&function, position, instruction, category(*instruction)};
      step.category == Category::call ? add_call(step) : add_instruction(step);
    }
  }

 private:
  struct Scope {
    Symbols symbols;
    std::unordered_map<std::string_view, Value> values{};
  };

  Value value(const Function& function, std::string_view name) {
    if (name.empty()) return literal;
    Scope& scope = scopes_.at(&function);
    const Variable* own = scope.symbols.variable(name);
    if (own != nullptr) name = name.substr(0, name.find('.'));
    const auto [found, is_new] = scope.values.try_emplace(name, flow_.symbols_.size());
    if (is_new) flow_.symbols_.push_back({name, own != nullptr ? own : index_.variable(name)});
    return found->second;
  }

  void collect(const Function& function, const Operand& operand, std::vector<Value>& values) {
    if (operand.elements.empty() || !operand.name.empty()) values.push_back(value(function, operand.name));
    for (const Operand& element : operand.elements) collect(function, element, values);
  }

  // A call's `.param` variables hold values on their way, as registers do.
  bool is_call_parameter(const Step& step, Value address) const {
    const Variable* variable = flow_.symbols_[address].variable;
    const std::vector<Variable>& arguments = flow_.kernel_->parameters;
    const bool is_argument = !std::less()(variable, arguments.data()) &&
                             std::less()(variable, arguments.data() + arguments.size());
    return space_of(*step.instruction) == Space::param && variable != nullptr &&
           variable->space == Space::param && !is_argument;
  }

  void add_instruction(Step& step) {
    const Instruction& instruction = *step.instruction;
    const std::size_t result_count = results(instruction).size();
    for (std::size_t i = 0; i < instruction.operands.size(); ++i) {
      collect(*step.function, instruction.operands[i], i < result_count ? step.outputs : step.inputs);
    }
    std::erase(step.outputs, literal);
    if (step.category == Category::load) {
      step.is_copy = is_call_parameter(step, step.input(0));
    } else if (step.category == Category::store && is_call_parameter(step, step.input(0))) {
      step.is_copy = true;
      step.outputs = {step.input(0)};
      step.inputs.erase(step.inputs.begin());
    } else if (instruction.opcode == "mov") {
      step.is_copy = step.outputs.size() == 1 && step.inputs.size() == 1 &&
                     !flow_.symbols_[step.input(0)].is_in_memory();
    } else if (is_one_of(instruction.opcode, {"selp", "slct"})) {
      step.is_copy = true;
      step.inputs.resize(2);
    }
    flow_.steps_.push_back(std::move(step));
  }

  void add_call(Step& step) {
    const Instruction& call = *step.instruction;
    const Function* callee = index_.function(callee_of(call).name);
    if (callee == nullptr || !callee->is_defined || !scopes_.contains(callee)) return add_instruction(step);
    flow_.steps_.push_back(step);
    step.is_copy = true;
    const auto pass = [&](const Operand& list, const std::vector<Variable>& declared, bool is_result) {
      for (std::size_t i = 0; i < std::min(list.elements.size(), declared.size()); ++i) {
        step.inputs = {value(*step.function, list.elements[i].name)};
        step.outputs = {value(*callee, declared[i].name)};
        if (is_result) std::swap(step.inputs, step.outputs);
        std::erase(step.outputs, literal);
        flow_.steps_.push_back(step);
      }
    };
    const std::size_t result_count = results(call).size();
    if (result_count > 0) pass(call.operands[0], callee->results, true);
    if (call.operands.size() > result_count + 1) {
      pass(call.operands[result_count + 1], callee->parameters, false);
    }
  }

  Flow& flow_;
  const Index& index_;
  std::unordered_map<const Function*, Scope> scopes_;
};

Flow::Flow(const Index& index, const Function& kernel) : kernel_(&kernel), closure_(index.closure(kernel)) {
  Builder builder(*this, index);
  for (const Function* function : closure_.functions) builder.add(*function);
  readers_.resize(symbols_.size());
  for (std::size_t reader = 0; reader < steps_.size(); ++reader) {
    for (const Value input : steps_[reader].inputs) readers_[input].push_back(reader);
  }
}

Flow::Flow(const Module& module) : Flow(Index(module), entry(module)) {}

Flow::Value Flow::add_value() {
  symbols_.emplace_back();
  readers_.emplace_back();
  return symbols_.size() - 1;
}

void Flow::add_copy(const Step& at, std::vector<Value> inputs, std::vector<Value> outputs) {
  for (const Value input : inputs) readers_[input].push_back(steps_.size());
  steps_.push_back(
      {at.function, at.position, at.instruction, at.category, true, std::move(outputs), std::move(inputs)});
}

}  // namespace ptxbind::ir
