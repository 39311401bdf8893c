// Making and naming types.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "describe/description.hpp"

namespace ptxbind::generator {

/// A number type, or one of CUDA's vector, 16-bit or complex types, by its name in the source.
std::optional<Type> builtin_type(std::string_view name);

/// One of CUDA's vector, 16-bit or complex types as a struct of numbers. 16-bit floats are their bits.
Definition as_struct(const Type& type);

/// The built-in integer of 1, 2, 4 or 8 bytes.
Type integer_type(std::uint64_t size, bool is_signed);

/// `void` if the size is 0.
Type opaque_type(std::uint64_t size = 0);

Type pointer_to(Type element);
Type array_of(Type element, std::uint64_t count);
Type const_type(Type type);

/// What is left of an array without its extents.
const Type& innermost(const Type& type);

/// What is left of a type without its pointers and extents.
const Type& pointee(const Type& type);

/// `const float*`, for messages.
std::string source_spelling(const Type& type);

}  // namespace ptxbind::generator
