// Default member initialisers that give a mirror the values that the source's type starts with.
#pragma once

#include <string>
#include <string_view>

#include "emit/cpp_types.hpp"

namespace ptxbind::generator {

/// What follows `=` for the member called `name`. `bit_offset` is its place within `record`.
std::string initializer(const Member& member, const std::string& name, std::uint64_t bit_offset,
                        const Definition& record, const CppTypes& types);

/// Whether a mirror of the type, or of a member of it, has initialisers.
bool has_initializers(const Type& type, const CppTypes& types);
bool has_initializers(const Definition& record, const CppTypes& types);

/// A string literal of the bytes, without the zeros at their end.
std::string quote_without_zeros(std::string_view bytes);

}  // namespace ptxbind::generator
