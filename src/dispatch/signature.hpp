// Checks a call's arguments against a kernel's parameters, and packs them as the driver reads them.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <ptxbind/argument.hpp>

#include "image/table.hpp"
#include "ir/kernel.hpp"

namespace ptxbind::detail {

class Signature {
 public:
  explicit Signature(const image::Kernel& kernel);

  const image::Kernel& kernel() const { return kernel_; }
  std::size_t size() const { return size_; }
  std::span<const std::size_t> offsets() const { return offsets_; }

  /// Where pointers lie or, for bare PTX, may lie.
  const std::vector<ir::Slot>& pointer_slots() const { return pointer_slots_; }

  /// Whether one of pointer_slots() holds a pointer in this call.
  bool holds_pointer(ir::Slot slot, std::span<const Argument> arguments) const {
    return arguments[slot.parameter].type.kind == ValueType::Kind::pointer ||
           kernel_.parameters[slot.parameter].type.kind == ValueType::Kind::record;
  }

  /// Writes size() bytes, but for padding. Throws, naming the parameter, for an argument that does not suit
  /// it.
  void pack(std::span<const Argument> arguments, std::byte* bytes) const;

 private:
  const image::Kernel& kernel_;
  std::vector<std::size_t> offsets_;
  std::vector<ir::Slot> pointer_slots_;
  std::size_t size_ = 0;
};

/// The bits that `argument` gives a number or pointer parameter. Throws as Signature::pack does.
std::uint64_t scalar_bits(const image::Kernel& kernel, std::size_t parameter, const Argument& argument);

}  // namespace ptxbind::detail
