#pragma once

#include <cstddef>

/// Consecutive values that one instruction loads or stores.
template <class T, int width>
struct alignas(sizeof(T) * width) Pack {
  T values[width];

  __device__ static Pack load(const T* from) { return *reinterpret_cast<const Pack*>(from); }
  __device__ void store(T* to) const { *reinterpret_cast<Pack*>(to) = *this; }
  __device__ T& operator[](int i) { return values[i]; }
  __device__ const T& operator[](int i) const { return values[i]; }
};
