#include "ir/passes/variable_arguments.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "ir/analysis/preconditions.hpp"
#include "ir/index.hpp"
#include "ir/passes/edits.hpp"
#include "ir/ssa/builder.hpp"

namespace ptxbind::ir {
namespace {

[[noreturn]] void refuse_variable(const Variable& variable, Place place, std::string_view why) {
  refuse(Obstacle::module_variable, std::move(place), "it uses the module variable {} {}", variable.name,
         why);
}

void require_addressable(const Program& program) {
  for (const Procedure& procedure : program.procedures) {
    for_each_in_procedure(procedure, [&](const Operation& operation) {
      for (const Value input : operation.inputs) {
        const Variable* variable = program.variable(input);
        if (variable == nullptr || !has_state(*variable)) continue;
        const Place place = program.place(operation);
        if (&procedure != &program.kernel()) refuse_variable(*variable, place, "in a function that it calls");
        if (variable->space == Space::texture || find_type(variable->type) == Type::none ||
            std::ranges::count(program.globals, input) == 0)
          refuse_variable(*variable, place, "that has no address");
        if (operation.category() == Category::compute && size_of(operation.form->type()) != 8)
          refuse_variable(*variable, place, "through a short address");
      }
    });
  }
}

// Which variable an `ld.const` reads may be decided at run time, so all of them change or none.
void read_constants_as_global(Program& program) {
  for (const Variable& variable : program.variables) {
    if (variable.space == Space::constant && !has_state(variable))
      refuse_variable(variable, {}, "beside other constants");
  }
  constexpr int first_target_with_nc = 32;
  const bool has_nc = target_number(program.header) >= first_target_with_nc;
  for_each_operation(program, [&](Operation& operation) {
    const Form& form = *operation.form;
    if (form.opcode() == Opcode::isspacep)
      refuse_at(program, operation, Obstacle::module_variable, "its {} would see that a constant has moved");
    if (form.space() != Space::constant) return;
    std::vector<std::string> words = form.words();
    const auto space = std::ranges::find(words, space_name(Space::constant));
    *space = space_name(Space::global);
    if (form.opcode() == Opcode::ld && has_nc) words.emplace(space + 1, spelling(Modifier::nc));
    operation.form = std::make_shared<const Form>(form.name(), std::move(words), form.layout());
  });
}

struct VariableAddress {
  Value generic, global;
};

void use_addresses(Builder& builder, Operation& operation,
                   const std::map<Value, VariableAddress>& addresses) {
  const Form& form = *operation.form;
  const bool is_generic = form.category() != Category::compute && !form.space();
  bool is_changed = false;
  for (Value& input : operation.inputs) {
    const auto found = addresses.find(input);
    if (found == addresses.end()) continue;
    input = is_generic ? found->second.generic : found->second.global;
    is_changed = true;
  }
  // Outside brackets, only a name can have an offset.
  if (!is_changed || form.layout() != "r+") return;
  operation.inputs = {builder.compute(Opcode::add, {}, Type::s64, operation.inputs)};
  operation.form = std::make_shared<const Form>(form.name(), form.words(), "ri");
}

}  // namespace

std::vector<std::string> take_variables_as_arguments(Program& program) {
  require_addressable(program);
  std::vector<Value> variables;
  std::ranges::copy_if(program.globals, std::back_inserter(variables),
                       [&](Value each) { return has_state(*program.variable(each)); });
  if (variables.empty()) return {};
  require_exposable(program);
  if (std::ranges::any_of(variables,
                          [&](Value each) { return program.variable(each)->space == Space::constant; }))
    read_constants_as_global(program);

  Procedure& kernel = program.kernel();
  std::vector<std::string> names;
  std::map<Value, VariableAddress> addresses;
  std::vector<Operation> opening;
  Builder loader(program, opening);
  for (const Value value : variables) {
    Variable& variable = program.variables[program.values[value].number];
    names.push_back(variable.name);
    variable = {.name = names.back(), .space = Space::param, .type = "u64"};
    std::erase(program.globals, value);
    kernel.parameters.push_back(value);
    const Value generic = loader.load(Space::param, Type::u64, value, 0);
    addresses[value] = {generic, loader.to_global(generic)};
  }
  for (const BlockId id : kernel.layout) {
    std::vector<Operation>& operations = kernel.blocks[id].operations;
    Builder builder(program, operations);
    for (Operation& operation : std::exchange(operations, std::exchange(opening, {}))) {
      use_addresses(builder, operation, addresses);
      builder.add(std::move(operation));
    }
  }
  // To the passes this is the original kernel.
  for_each_operation(program, [](Operation& operation) { operation.is_added = false; });
  return names;
}

}  // namespace ptxbind::ir
