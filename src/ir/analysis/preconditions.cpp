#include "ir/analysis/preconditions.hpp"

#include "ir/analysis/walk.hpp"
#include "ir/result.hpp"

namespace ptxbind::ir {

void require_no_state(const Closure& closure) {
  const auto check = [](const Variable& variable) {
    if (has_state(variable)) refuse("it uses the module variable {}", variable.name);
  };
  for (const Variable* variable : closure.variables) check(*variable);
  for (const Function* function : closure.functions) for_each<Variable>(*function, check);
}

void require_known_instructions(const Flow& flow) {
  for (const Flow::Step& step : flow.steps()) {
    if (step.category == Category::unknown) {
      refuse("the effect of {} is not known", describe(*step.instruction));
    }
    if (step.category == Category::grid_dependency) refuse("it has its own {}", describe(*step.instruction));
  }
}

void require_plain_special_registers(const Flow& flow) {
  for (const Flow::Symbol& symbol : flow.symbols()) {
    if (symbol.variable != nullptr || !symbol.name.starts_with('%')) continue;
    const bool is_plain =
        symbol.name.starts_with("%lanemask_") || is_one_of(symbol.name.substr(0, symbol.name.find('.')),
                                                           {"%tid", "%ntid", "%ctaid", "%nctaid", "%laneid",
                                                            "%warpid", "%nwarpid", "%dynamic_smem_size"});
    if (!is_plain) refuse("it reads {}", symbol.name);
  }
}

}  // namespace ptxbind::ir
