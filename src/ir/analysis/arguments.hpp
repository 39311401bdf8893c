#pragma once

#include <map>
#include <optional>
#include <span>
#include <unordered_map>

#include "ir/kernel.hpp"
#include "ir/ssa/program.hpp"

namespace ptxbind::ir {

/// The value of an integer argument, or of a null pointer.
struct Constant {
  Slot slot{};
  std::uint32_t size = 4;  ///< 1 to 8 bytes
  std::uint64_t bits = 0;
  bool operator==(const Constant&) const = default;
};

/// Tells which of a kernel's arguments its loads read.
class ArgumentLoads {
 public:
  explicit ArgumentLoads(const Program& program, std::span<const Constant> constants = {});

  /// Where a result of an `ld.param` of the kernel comes from, if that is fixed. Empty for any other value.
  std::optional<Slot> slot(Value value) const;

  /// What such a load puts in its register, if all of its bytes are among the constants.
  std::optional<std::int64_t> constant(Value value) const;

 private:
  struct Load {
    Slot slot;
    Type type;
  };

  std::unordered_map<Value, Load> loads_;
  std::map<Slot, std::uint8_t> bytes_;
};

/// Of the program's kernel.
ArgumentLayout argument_layout(const Program& program);

}  // namespace ptxbind::ir
