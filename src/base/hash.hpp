#pragma once

#include <cstdint>
#include <string_view>

namespace ptxbind {

/// Times 2^64. Multiplying by it mixes a word's bits into the upper ones.
inline constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;

/// 64-bit FNV-1a. Unlike std::hash it is the same everywhere, so generated files can store it.
constexpr std::uint64_t stable_hash(std::string_view bytes, std::uint64_t state = 0xcbf29ce484222325) {
  for (const char byte : bytes) state = (state ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return state;
}

}  // namespace ptxbind
