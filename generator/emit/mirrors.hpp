#pragma once

#include <string>

#include "emit/cpp_types.hpp"

namespace ptxbind::generator {

std::string literal_of(const Enumerator& enumerator, const Type& underlying);
const char* keyword_of(const Definition& definition);

/// Host definitions of the device's structs, unions and enums,
/// or only checks for those of the user's headers.
std::string emit_mirrors(const CppTypes& types);

}  // namespace ptxbind::generator
