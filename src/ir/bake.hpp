#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ir/kernel.hpp"
#include "ir/result.hpp"

namespace ptxbind::ir {

/// The value of an integer argument, or of a null pointer.
struct Constant {
  Slot slot{};
  std::uint32_t size = 4;  ///< 1 to 8 bytes
  std::uint64_t bits = 0;
  bool operator==(const Constant&) const = default;
};

/// What will be the same in every launch of a baked kernel.
struct Constants {
  std::vector<Constant> arguments{};
  std::optional<Extents> block{};  ///< also keeps the assembler to as many registers as such a block may have
  std::optional<Extents> grid{};   ///< of each launch, if the kernel is merged later
  bool operator==(const Constants&) const = default;
};

/// The kernel with those values in place of their loads, so that the assembler folds divisions and branches.
/// Name and parameters stay as they are. Pass the true values still: a load that cannot be replaced reads
/// them.
///
/// Refuses where folding could change a rounding or an approximation, and a block that the kernel forbids.
Result<Module> bake(Module kernel, const Constants& constants);

}  // namespace ptxbind::ir
