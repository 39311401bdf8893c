#include "ir/extract.hpp"

#include <algorithm>

#include "ir/analysis/instructions.hpp"
#include "ir/analysis/preconditions.hpp"
#include "ir/analysis/walk.hpp"

namespace ptxbind::ir {
namespace {

// A function's address would differ between the two modules.
void require_direct_calls(const Index& index, const Function& function) {
  for_each<Instruction>(function, [&](const Instruction& instruction) {
    const Operand* callee = category(instruction) == Category::call ? &callee_of(instruction) : nullptr;
    if (callee != nullptr && index.function(callee->name) == nullptr) {
      refuse("it calls through a pointer (line {})", instruction.line);
    }
    for_each_named(instruction.operands, [&](const Operand& operand) {
      if (&operand != callee && index.function(operand.name) != nullptr) {
        refuse("it takes the address of {} (line {})", operand.name, instruction.line);
      }
    });
  });
}

void require_separable(const Index& index, const Closure& closure) {
  const Module& module = index.module();
  if (std::count(module.target_options.begin(), module.target_options.end(), "debug") > 0) {
    refuse("it is compiled for debugging");
  }
  if (module.address_size != 64) refuse("its addresses are not 64 bits wide");
  require_no_state(closure);
  for (const Function* function : closure.functions) require_direct_calls(index, *function);
  for (const Function* function : closure.functions) {
    if (!function->is_defined && !is_one_of(function->name, {"vprintf", "__assertfail", "malloc", "free"})) {
      refuse("it calls {}, which the module does not define", function->name);
    }
  }
}

}  // namespace

Result<Module> extract(const Index& index, std::string_view kernel) {
  return attempt([&] {
    const Closure closure = index.closure(index.kernel(kernel));
    require_separable(index, closure);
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
