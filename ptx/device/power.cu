#include "binary.cuh"

#define INSTANTIATE_LONG(T)                                    \
  INSTANTIATE_ONE(pow, T, vector_vector, long_power_items<T>); \
  INSTANTIATE_ONE(pow, T, vector_scalar, long_power_items<T>); \
  INSTANTIATE_ONE(pow, T, scalar_vector, long_power_items<T>)

INSTANTIATE(pow);
INSTANTIATE_LONG(float);
INSTANTIATE_LONG(double);
