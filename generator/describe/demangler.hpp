#pragma once

#include <string>

namespace ptxbind::generator {

/// The symbol as C++ text. Empty if it is not a C++ symbol, or its text has more than 64 KiB. Thread-safe.
std::string demangle_text(const std::string& symbol);

}  // namespace ptxbind::generator
