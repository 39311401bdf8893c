#pragma once

#include <memory>
#include <span>
#include <string>

#include "dispatch/parsed_images.hpp"
#include "ir/analysis/effects.hpp"

namespace ptxbind::detail {

struct Rewritable {
  ir::Effects effects{};
  std::shared_ptr<const ir::Program> alone{};  ///< null if no rewrite is safe
  std::string refusal{};
};

/// What holds for a kernel whatever its arguments. `ptx` may be null.
Rewritable examine_for_rewrites(const ParsedPtx* ptx, const std::string& symbol,
                                std::span<const ir::Slot> pointers, bool runs_machine_code);

/// Whether a parameter of this type can be baked.
bool is_integer(const ValueType& type);

}  // namespace ptxbind::detail
