#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "ir/kernel.hpp"

namespace ptxbind::ir {

/// Tells which of a kernel's arguments its loads read.
class ArgumentLoads {
 public:
  explicit ArgumentLoads(const Function& kernel);

  /// Where an `ld.param` of the kernel begins to read, if that is fixed. Empty for any other instruction.
  std::optional<Slot> slot(const Instruction& instruction) const;

 private:
  std::optional<Slot> locate(const Operand& operand, std::int64_t offset) const;

  // Each parameter, and each register that always holds an address in one.
  std::unordered_map<std::string, Slot> addresses_;
};

/// Makes each load of a fixed slot a scalar one that names its parameter, so that it can be replaced alone.
void split_argument_loads(Function& kernel);

}  // namespace ptxbind::ir
