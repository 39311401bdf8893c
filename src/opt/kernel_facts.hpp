// What holds for a kernel whatever its arguments.
#pragma once

#include <functional>
#include <map>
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
  std::map<std::string, std::uint64_t> variables{};  ///< their addresses

  /// `ir::settle_rounding` with the assembler that runs the kernel. May be empty.
  std::function<ir::Result<ir::Program>(const ir::Program&)> settle_rounding{};
};

struct KernelFacts {
  ir::Effects effects{};
  std::shared_ptr<const ir::Program> program{};  ///< null if no rewrite is safe
  std::optional<ir::Refusal> refusal{};          ///< why that is null
  std::vector<std::uint64_t> variables{};        ///< the addresses that its last parameters take
};

KernelFacts examine(const KernelSource& source, std::span<const ir::Slot> pointers);

}  // namespace ptxbind::opt
