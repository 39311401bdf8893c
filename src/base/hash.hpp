#pragma once

#include <cstdint>
#include <string_view>

namespace ptxbind {

/// 64-bit FNV-1a. Unlike std::hash it is the same everywhere, so generated files can store it.
constexpr std::uint64_t stable_hash(std::string_view bytes, std::uint64_t state = 0xcbf29ce484222325) {
  for (const char byte : bytes) state = (state ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return state;
}

}  // namespace ptxbind
