#include "opt/kernel_facts.hpp"

#include "ir/analysis/rounding.hpp"
#include "ir/extract.hpp"
#include "ir/passes/variable_arguments.hpp"
#include "ir/ssa/lift.hpp"

namespace ptxbind::opt {

KernelFacts examine(const KernelSource& source, std::span<const ir::Slot> pointers) {
  auto program = source.module
                     ? ir::lift(*source.module, source.symbol)
                     : ir::Refusal{"there is no PTX of the code that runs", ir::Obstacle::machine_code};
  if (!program) return {.effects = {.unknown = program.refusal()}, .refusal = program.refusal()};
  KernelFacts facts{.effects = ir::effects(*program, pointers)};
  const auto rewritable = ir::attempt([&] {
    if (facts.effects.unknown) throw ir::Refusal(*facts.effects.unknown);
    ir::require_separable(*source.module, source.module->closure(source.module->kernel(source.symbol)));
    if (source.runs_machine_code) {
      ir::require_same_bits_from_any_assembler(*program);
    } else if (source.settle_rounding && !ir::find_open_roundings(*program).empty()) {
      // Without a proof, the passes that need one refuse the kernel by themselves.
      if (auto settled = source.settle_rounding(*program)) program = std::move(settled);
    }
    for (const std::string& name : ir::take_variables_as_arguments(*program)) {
      const auto found = source.variables.find(name);
      if (found == source.variables.end())
        ir::refuse(ir::Obstacle::module_variable, {}, "it uses the module variable {}", name);
      facts.variables.push_back(found->second);
    }
    return std::make_shared<const ir::Program>(*std::move(program));
  });
  if (rewritable) {
    facts.program = *rewritable;
  } else {
    facts.refusal = rewritable.refusal();
  }
  return facts;
}

}  // namespace ptxbind::opt
