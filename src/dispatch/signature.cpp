#include "dispatch/signature.hpp"

#include <bit>
#include <cstring>

#include "base/fail.hpp"

namespace ptxbind::detail {
namespace {

using ValueKind = ValueType::Kind;

static_assert(std::endian::native == std::endian::little, "a narrow integer is the first bytes of its bits");

bool is_integer_kind(ValueKind kind) {
  return kind == ValueKind::signed_integer || kind == ValueKind::unsigned_integer ||
         kind == ValueKind::boolean;
}

/// Bare PTX does not say which 64-bit parameters are pointers.
bool may_be_pointer(const ValueType& type) {
  return type.kind == ValueKind::pointer ||
         (type.size == 8 && (type.kind == ValueKind::integer || type.kind == ValueKind::untyped));
}

std::string in_words(const ValueType& type) {
  switch (type.kind) {
    case ValueKind::boolean:
      return "bool";
    case ValueKind::signed_integer:
      return fmt::format("int{}_t", type.size * 8);
    case ValueKind::unsigned_integer:
      return fmt::format("uint{}_t", type.size * 8);
    case ValueKind::floating:
      return type.size == 4 ? "float" : "double";
    case ValueKind::pointer:
      return "pointer";
    default:
      return type.size == 0 ? "void" : fmt::format("{}-byte struct", type.size);
  }
}

[[noreturn, gnu::cold]] void reject_type(const image::Kernel& kernel, std::size_t index,
                                         const Argument& argument) {
  const std::string given =
      argument.type.kind == ValueKind::pointer
          ? fmt::format("{}{}*", argument.element.is_const ? "const " : "", in_words(argument.element))
          : in_words(argument.type);
  reject_argument(kernel, index, "cannot take a value of type " + given);
}

bool fits(const Argument& argument, const ValueType& type) {
  const std::uint64_t bits = argument.reference.address;
  if (type.kind == ValueKind::boolean) return bits <= 1;
  const unsigned unused = 64 - 8 * type.size;
  if (argument.type.kind == ValueKind::signed_integer && static_cast<std::int64_t>(bits) < 0) {
    return type.kind != ValueKind::unsigned_integer &&
           static_cast<std::int64_t>(bits) >= (INT64_MIN >> unused);
  }
  return bits <= (UINT64_MAX >> unused >> (type.kind == ValueKind::signed_integer ? 1 : 0));
}

std::uint64_t integer_limit(const ValueType& type) {
  const bool is_number = type.kind == ValueKind::signed_integer || type.kind == ValueKind::unsigned_integer ||
                         type.kind == ValueKind::integer;
  return is_number && type.size - 1 < 8 ? std::uint64_t{1} << (8 * type.size - 1) : 0;
}

bool suits(const ValueType& given, const ValueType& wanted) {
  if (wanted.kind == ValueKind::untyped && wanted.is_const) return true;
  if (given.is_const && !wanted.is_const) return false;
  if (wanted.kind == ValueKind::untyped || given.kind == ValueKind::untyped) return true;
  return given.kind == wanted.kind && given.size == wanted.size;
}

template <class Float, class Bits>
std::uint64_t converted(const Argument& argument) {
  const std::uint64_t bits = argument.reference.address;
  Float value{};
  if (argument.type.kind == ValueKind::floating) {
    value = argument.type.size == 4
                ? static_cast<Float>(std::bit_cast<float>(static_cast<std::uint32_t>(bits)))
                : static_cast<Float>(std::bit_cast<double>(bits));
  } else {
    value = argument.type.kind == ValueKind::signed_integer
                ? static_cast<Float>(static_cast<std::int64_t>(bits))
                : static_cast<Float>(bits);
  }
  return std::bit_cast<Bits>(value);
}

}  // namespace

void reject_argument(const image::Kernel& kernel, std::size_t index, const std::string& problem) {
  const image::Parameter& parameter = kernel.parameters[index];
  fail("{}: argument {} ({} {}) {}", kernel.name, index + 1, parameter.spelling, parameter.name, problem);
}

std::string_view struct_of(const image::Parameter& parameter) {
  if (parameter.type.kind != ValueKind::record && parameter.element.kind != ValueKind::record) return {};
  std::string_view name = parameter.spelling;
  if (name.starts_with("const ")) name.remove_prefix(name.find(' ') + 1);
  if (name.ends_with('*')) name.remove_suffix(1);
  while (name.ends_with(']') && name.find('[') != std::string_view::npos)
    name = name.substr(0, name.rfind('['));
  return name;
}

Signature::Signature(const image::Kernel& kernel) : kernel_(kernel) {
  for (const image::Parameter& parameter : kernel.parameters) {
    const auto index = static_cast<std::uint32_t>(offsets_.size());
    const std::size_t alignment = std::max(parameter.alignment, 1U);
    offsets_.push_back((size_ + alignment - 1) / alignment * alignment);
    size_ = offsets_.back() + parameter.type.size;
    expected_.push_back({parameter.type, parameter.element, static_cast<std::uint32_t>(offsets_.back()),
                         parameter.type.kind == ValueKind::record ? 0 : parameter.type.size,
                         integer_limit(parameter.type)});
    if (may_be_pointer(parameter.type)) pointer_slots_.push_back({index, 0});
    for (const std::uint32_t offset : parameter.pointer_offsets) pointer_slots_.push_back({index, offset});
  }
}

void Signature::fail_count(std::size_t given) const {
  fail("{} takes {} arguments, not {}", image::signature_of(kernel_), offsets_.size(), given);
}

void Signature::convert(std::size_t index, const Argument& argument, std::byte* to) const {
  const ValueType& type = expected_[index].type;
  if (argument.type.kind != ValueKind::record) {
    const std::uint64_t bits = scalar_bits(kernel_, index, argument);
    std::memcpy(to, &bits, type.size);
  } else if (argument.type.size == type.size &&
             (type.kind == ValueKind::record || type.kind == ValueKind::untyped)) {
    std::memcpy(to, argument.bytes, type.size);
  } else {
    reject_type(kernel_, index, argument);
  }
}

std::uint64_t scalar_bits(const image::Kernel& kernel, std::size_t index, const Argument& argument) {
  const image::Parameter& parameter = kernel.parameters[index];
  const ValueType& type = parameter.type;
  const ValueKind given = argument.type.kind;
  const std::uint64_t bits = argument.reference.address;
  if (given == ValueKind::record) reject_type(kernel, index, argument);
  if (given == ValueKind::pointer) {
    if (type.kind == ValueKind::pointer ? suits(argument.element, parameter.element) : may_be_pointer(type))
      return bits;
  } else if (argument.type == type || (type.kind == ValueKind::untyped && argument.type.size == type.size)) {
    return bits;
  } else if (type.kind == ValueKind::floating) {
    return type.size == 4 ? converted<float, std::uint32_t>(argument)
                          : converted<double, std::uint64_t>(argument);
  } else if (is_integer_kind(given) && type.size <= 8 && type.kind != ValueKind::pointer &&
             type.kind != ValueKind::record) {
    if (fits(argument, type)) return bits;
    reject_argument(kernel, index,
                    given == ValueKind::signed_integer
                        ? fmt::format("cannot hold {}", static_cast<std::int64_t>(bits))
                        : fmt::format("cannot hold {}", bits));
  }
  reject_type(kernel, index, argument);
}

}  // namespace ptxbind::detail
