// Whether launches of any shapes may run in any order, even where they use one buffer.
#pragma once

#include <vector>

#include "ir/passes/fusion.hpp"

namespace ptxbind::ir {

/// One for each of its pointers. Refuses a launch that has other effects than these.
std::vector<AccessSet> find_access_sets(const Stage& stage);

struct PointerUse {
  Binding pointer{};
  const AccessSet* set = nullptr;
};

/// Refuses unless neither writes a byte that the other uses. Returns what that rests on.
std::vector<Apart> require_independent(std::span<const PointerUse> first, std::span<const PointerUse> second);

}  // namespace ptxbind::ir
