#pragma once

#include <cstdint>
#include <span>

#include "base/hash.hpp"

namespace ptxbind::detail {

/// Each word is mixed with its position and not with the hash so far, so the multiplications overlap.
inline std::uint64_t hash_of_words(std::span<const std::uint64_t> words) {
  std::uint64_t hash = 0;
  std::uint64_t position = 0;
  for (const std::uint64_t word : words) {
    const std::uint64_t mixed = (word + (position += golden_ratio)) * golden_ratio;
    hash += mixed ^ (mixed >> 29);
  }
  return hash;
}

}  // namespace ptxbind::detail
