// What the parser refuses. Each limit is far above anything that a compiler emits.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ptxbind::ir::limits {

inline constexpr std::size_t text_bytes = std::size_t{512} << 20;
inline constexpr std::size_t nesting = 256;  ///< of scopes, of initialisers and of expressions
inline constexpr std::uint64_t registers = std::uint64_t{1} << 22;  ///< in one function
inline constexpr std::uint64_t variable_bytes = std::uint64_t{1} << 40;
inline constexpr std::uint64_t alignment = std::uint64_t{1} << 24;

}  // namespace ptxbind::ir::limits
