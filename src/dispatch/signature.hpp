// Checks a call's arguments against a kernel's parameters, and packs them as the driver reads them.
#pragma once

#include <cstddef>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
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

  /// Writes size() bytes, but for padding.
  /// Throws, naming the parameter, for an argument that does not suit it.
  void pack(std::span<const Argument> arguments, std::byte* bytes) const {
    if (arguments.size() != expected_.size()) [[unlikely]]
      fail_count(arguments.size());
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const Argument& argument = arguments[i];
      const Expected& expected = expected_[i];
      const bool is_exact = expected.takes(argument);
      if (is_exact && expected.word_size == 8) {
        std::memcpy(bytes + expected.offset, &argument.reference.address, 8);
      } else if (is_exact && expected.word_size == 4) {
        std::memcpy(bytes + expected.offset, &argument.reference.address, 4);
      } else {
        convert(i, argument, bytes + expected.offset);
      }
    }
  }

 private:
  /// What the usual argument is compared with, packed so that a launch reads few cache lines.
  struct Expected {
    ValueType type;
    ValueType element;
    std::uint32_t offset;
    std::uint32_t word_size;      ///< 0 for a struct
    std::uint64_t integer_limit;  ///< any integer from 0 up to this has the same bits here; 0 for other types

    bool takes(const Argument& given) const {
      using Kind = ValueType::Kind;
      if (given.type.kind != type.kind || given.type.size != type.size) {
        return (given.type.kind == Kind::signed_integer || given.type.kind == Kind::unsigned_integer) &&
               given.reference.address < integer_limit;
      }
      return given.element.is_const <= element.is_const &&
             (element.kind == Kind::untyped ||
              (given.element.kind == element.kind && given.element.size == element.size));
    }
  };

  void convert(std::size_t index, const Argument& argument, std::byte* to) const;
  [[noreturn]] void fail_count(std::size_t given) const;

  const image::Kernel& kernel_;
  std::vector<Expected> expected_;
  std::vector<std::size_t> offsets_;
  std::vector<ir::Slot> pointer_slots_;
  std::size_t size_ = 0;
};

/// Throws, naming the parameter.
[[noreturn, gnu::cold]] void reject_argument(const image::Kernel& kernel, std::size_t index,
                                             const std::string& problem);

/// The struct that a parameter is or points to, as the source names it; empty if there is none.
std::string_view struct_of(const image::Parameter& parameter);

/// The bits that `argument` gives a number or pointer parameter. Throws as Signature::pack does.
std::uint64_t scalar_bits(const image::Kernel& kernel, std::size_t index, const Argument& argument);

}  // namespace ptxbind::detail
