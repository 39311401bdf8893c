#include "ir/bake.hpp"

#include <map>

#include "ir/analysis/arguments.hpp"
#include "ir/analysis/folding.hpp"
#include "ir/analysis/instructions.hpp"
#include "ir/analysis/symbols.hpp"
#include "ir/analysis/walk.hpp"
#include "ir/rewrite/edit.hpp"
#include "ir/rounding.hpp"

namespace ptxbind::ir {
namespace {

using KnownBytes = std::map<Slot, std::uint8_t>;

KnownBytes bytes_of(const std::vector<Constant>& constants) {
  KnownBytes bytes;
  for (const Constant& constant : constants) {
    for (std::uint32_t i = 0; i < std::min<std::uint32_t>(constant.size, 8); ++i) {
      bytes[{constant.slot.parameter, constant.slot.offset + i}] = constant.bits >> (8 * i);
    }
  }
  return bytes;
}

// What a load of `type` puts in a register of any width.
std::optional<std::uint64_t> loaded_value(const KnownBytes& bytes, Slot slot, std::string_view type) {
  const std::size_t size = type_size(type);
  if (is_floating(type) || size == 0 || size > 8) return std::nullopt;
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < size; ++i, ++slot.offset) {
    const auto byte = bytes.find(slot);
    if (byte == bytes.end()) return std::nullopt;
    bits |= std::uint64_t{byte->second} << (8 * i);
  }
  const std::uint64_t sign = type.starts_with('s') ? std::uint64_t{1} << (8 * size - 1) : 0;
  return (bits ^ sign) - sign;
}

void bake_arguments(Function& kernel, const std::vector<Constant>& constants) {
  split_argument_loads(kernel);
  const KnownBytes bytes = bytes_of(constants);
  const ArgumentLoads loads(kernel);
  const Symbols symbols(kernel);
  for_each<Instruction>(kernel, [&](Instruction& load) {
    const auto slot = loads.slot(load);
    if (!slot) return;
    const std::string& target = load.operands[0].name;
    const std::size_t width = symbols.register_size(target);
    if (width < 2 || width > 8 || is_floating(symbols.variable(target)->type)) return;
    if (const auto bits = loaded_value(bytes, *slot, source_type(load))) {
      replace_with_move(load, width, *bits);
    }
  });
}

// `count` and `index` name the special registers: `%ntid` and `%tid`, or `%nctaid` and `%ctaid`.
void bake_extents(Module& module, std::string_view count, std::string_view index, const Extents& extents) {
  std::map<std::string, std::uint32_t> known;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    known[fmt::format("{}.{}", count, "xyz"[axis])] = extents[axis];
    if (extents[axis] == 1) known[fmt::format("{}.{}", index, "xyz"[axis])] = 0;
  }
  for (Function& function : module.functions) {
    for_each<Instruction>(function, [&](Instruction& move) {
      if (move.opcode != "mov" || move.operands.size() != 2 || type_size(source_type(move)) != 4) return;
      if (const auto found = known.find(move.operands[1].name); found != known.end()) {
        replace_with_move(move, 4, found->second);
      }
    });
  }
}

}  // namespace

Result<Module> bake(Module kernel, const Constants& constants) {
  return attempt([&] {
    pin_rounding(kernel);
    bake_arguments(entry(kernel), constants.arguments);
    if (constants.block) {
      fix_block(entry(kernel), *constants.block);
      bake_extents(kernel, "%ntid", "%tid", *constants.block);
    }
    if (constants.grid) bake_extents(kernel, "%nctaid", "%ctaid", *constants.grid);
    require_exact_folding(kernel);
    return std::move(kernel);
  });
}

}  // namespace ptxbind::ir
