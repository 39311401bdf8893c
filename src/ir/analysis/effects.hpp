// What a kernel may do to anything outside itself, in any launch. A launch graph's edges come from this.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/analysis/access_set.hpp"
#include "ir/index.hpp"
#include "ir/kernel.hpp"
#include "ir/result.hpp"

namespace ptxbind::ir {

struct Program;

/// A module's variable is one more buffer.
struct VariableAccess {
  std::string name;
  AccessSet set;
};

struct Effects {
  std::vector<AccessSet> pointers{};  ///< one for each slot that was asked about
  std::vector<VariableAccess> variables{};

  /// It may call `printf` or fail an `assert`. Such kernels keep their order among themselves.
  bool has_output = false;

  /// Why the above may not be all that it touches or waits for. It must then keep its place among all other
  /// work, and every pointer counts as read and written.
  std::optional<Refusal> unknown{};

  /// Whether it touches no memory but through `pointers`.
  bool keeps_to_pointers() const { return !unknown && variables.empty(); }
};

/// Slots that are not among `pointers` count as integers,
/// and an address made from integers alone makes the effects unknown.
Effects effects(const Program& program, std::span<const Slot> pointers);
Effects effects(const Index& index, std::string_view kernel, std::span<const Slot> pointers);

}  // namespace ptxbind::ir
