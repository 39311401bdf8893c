// A module as a C header and source, over <ptxbind/ptxbind.h>.
#pragma once

#include "emit/cpp.hpp"

namespace ptxbind::generator {

/// As emit_cpp. The namespace becomes the prefix of every name.
CppText emit_c(const Description& description, const image::Table& table, const CppSettings& settings);

}  // namespace ptxbind::generator
