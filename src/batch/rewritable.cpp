#include "batch/rewritable.hpp"

#include "ir/analysis/rounding.hpp"
#include "ir/extract.hpp"
#include "ir/ssa/lift.hpp"

namespace ptxbind::detail {

Rewritable examine_for_rewrites(const ParsedPtx* ptx, const std::string& symbol,
                                std::span<const ir::Slot> pointers, bool runs_machine_code) {
  auto program =
      ptx != nullptr ? ir::lift(ptx->index, symbol) : ir::Refusal{"there is no PTX of the code that runs"};
  if (!program) return {.effects = {.unknown = program.refusal()}, .refusal = program.reason()};
  Rewritable kernel{.effects = ir::effects(*program, pointers)};
  const auto alone = ir::attempt([&] {
    if (kernel.effects.unknown) throw ir::Refusal(*kernel.effects.unknown);
    ir::require_separable(ptx->index, ptx->index.closure(ptx->index.kernel(symbol)));
    if (runs_machine_code) ir::require_same_bits_from_any_assembler(*program);
    return std::make_shared<const ir::Program>(*std::move(program));
  });
  kernel.refusal = alone.reason();
  if (alone) kernel.alone = *alone;
  return kernel;
}

bool is_integer(const ValueType& type) {
  using Kind = ValueType::Kind;
  return type.size <= 8 && (type.kind == Kind::boolean || type.kind == Kind::signed_integer ||
                            type.kind == Kind::unsigned_integer || type.kind == Kind::integer);
}

}  // namespace ptxbind::detail
