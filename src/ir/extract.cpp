#include "ir/extract.hpp"

#include <algorithm>

#include "ir/syntax/symbols.hpp"
#include "ir/syntax/walk.hpp"

namespace ptxbind::ir {
namespace {

// It follows the list of results, if there is one.
const Operand* callee_of(const Instruction& call) {
  const auto found = std::ranges::find(call.operands, Operand::Kind::name, &Operand::kind);
  return found == call.operands.end() ? nullptr : &*found;
}

void require_no_state(const Closure& closure) {
  const auto check = [](const Variable& variable) {
    if (has_state(variable))
      refuse(Obstacle::module_variable, {}, "it uses the module variable {}", variable.name);
  };
  for (const Variable* variable : closure.variables) check(*variable);
  for (const Function* function : closure.functions) for_each<Variable>(*function, check);
}

// A function's address would differ between the two modules.
void require_direct_calls(const Index& index, const Function& function) {
  const Symbols own(function);
  const auto names_function = [&](const Operand& operand) {
    return own.variable(operand.name) == nullptr && !own.label(operand.name) &&
           index.function(operand.name) != nullptr;
  };
  for_each<Instruction>(function, [&](const Instruction& instruction) {
    const Operand* callee = instruction.opcode == "call" ? callee_of(instruction) : nullptr;
    const auto place = [&] { return place_of(index.module(), instruction.line, instruction.source); };
    if (callee != nullptr && !names_function(*callee)) {
      refuse(Obstacle::call, place(), "it calls through a pointer");
    }
    for_each_named(instruction.operands, [&](const Operand& operand) {
      if (&operand != callee && names_function(operand)) {
        refuse(Obstacle::call, place(), "it takes the address of {}", operand.name);
      }
    });
  });
}

}  // namespace

void require_separable(const Index& index, const Closure& closure) {
  const Module& module = index.module();
  if (std::count(module.target_options.begin(), module.target_options.end(), "debug") > 0) {
    refuse(Obstacle::debugging, {}, "it is compiled for debugging");
  }
  if (module.address_size != 64) refuse(Obstacle::target, {}, "its addresses are not 64 bits wide");
  constexpr std::string_view provided[] = {"vprintf", "__assertfail", "malloc", "free"};
  for (const Function* function : closure.functions) require_direct_calls(index, *function);
  for (const Function* function : closure.functions) {
    if (!function->is_defined && std::ranges::count(provided, function->name) == 0) {
      refuse(Obstacle::call, {}, "it calls {}, which the module does not define", function->name);
    }
  }
}

Result<Module> extract(const Index& index, std::string_view kernel) {
  return attempt([&] {
    const Closure closure = index.closure(index.kernel(kernel));
    require_separable(index, closure);
    require_no_state(closure);
    const Module& whole = index.module();
    Module part{.version = whole.version,
                .target = whole.target,
                .target_options = whole.target_options,
                .files = whole.files};
    for (const Variable* variable : closure.variables) part.variables.push_back(*variable);
    for (const Function* function : closure.functions) part.functions.push_back(*function);
    std::copy_if(whole.directives.begin(), whole.directives.end(), std::back_inserter(part.directives),
                 [](const Directive& directive) { return directive.name == "pragma"; });
    return part;
  });
}

}  // namespace ptxbind::ir
