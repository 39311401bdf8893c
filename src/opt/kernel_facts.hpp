// What holds for a kernel whatever its arguments.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "ir/analysis/effects.hpp"

namespace ptxbind::opt {

struct KernelSource {
  std::shared_ptr<const ir::Index> module{};  ///< null if there is no PTX of the code that runs
  std::string symbol{};
  bool runs_machine_code = false;
};

struct KernelFacts {
  ir::Effects effects{};
  std::shared_ptr<const ir::Program> program{};  ///< null if no rewrite is safe
  std::optional<ir::Refusal> refusal{};          ///< why that is null
};

KernelFacts examine(const KernelSource& source, std::span<const ir::Slot> pointers);

}  // namespace ptxbind::opt
