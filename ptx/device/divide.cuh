#pragma once

#include <cstdint>

#include "parameters.hpp"

template <class Index>
__device__ Index divide(Index dividend, const ptxbind::bundled::Divisor& divisor) {
  const auto shift = static_cast<unsigned>(divisor.shift);
  if constexpr (sizeof(Index) == 4) {
    return (__umulhi(dividend, static_cast<Index>(divisor.multiplier)) + dividend) >> shift;
  } else {
    return (__umul64hi(dividend, divisor.multiplier) + dividend) >> shift;
  }
}
