#include "batch/rewritable.hpp"

#include "ir/extract.hpp"
#include "ir/rounding.hpp"

namespace ptxbind::detail {

Rewritable examine_for_rewrites(const ParsedPtx* ptx, const std::string& symbol,
                                std::span<const ir::Slot> pointers, bool runs_machine_code) {
  if (ptx == nullptr) {
    const std::string reason = "there is no PTX of the code that runs";
    return {.effects = {.unknown = reason}, .refusal = reason};
  }
  Rewritable kernel{.effects = ir::effects(ptx->index, symbol, pointers)};
  kernel.refusal = kernel.effects.unknown;
  if (!kernel.refusal.empty()) return kernel;
  auto alone = ir::extract(ptx->index, symbol);
  if (alone && runs_machine_code) {
    // Another assembler made that code, and may have rounded otherwise where it had the choice.
    alone = ir::attempt([&] {
      ir::Module pinned = *alone;
      ir::pin_rounding(pinned);
      return pinned;
    });
  }
  kernel.refusal = alone.reason();
  if (alone) kernel.alone = std::make_shared<ir::Module>(*std::move(alone));
  return kernel;
}

bool is_integer(const ValueType& type) {
  using Kind = ValueType::Kind;
  return type.size <= 8 && (type.kind == Kind::boolean || type.kind == Kind::signed_integer ||
                            type.kind == Kind::unsigned_integer || type.kind == Kind::integer);
}

}  // namespace ptxbind::detail
