#include "opt/kernel_facts.hpp"

#include "ir/analysis/rounding.hpp"
#include "ir/extract.hpp"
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
    if (source.runs_machine_code) ir::require_same_bits_from_any_assembler(*program);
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
