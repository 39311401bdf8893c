#include "binary.cuh"

// One element a thread finishes a short vector soonest.
#define INSTANTIATE_POWER(T, form)  \
  INSTANTIATE_ONE(pow, T, form, 1); \
  INSTANTIATE_ONE(pow, T, form, power_items<T>)

INSTANTIATE_POWER(float, vector_vector);
INSTANTIATE_POWER(float, vector_scalar);
INSTANTIATE_POWER(float, scalar_vector);
INSTANTIATE_ONE(pow, float, scalar_scalar, 1);
INSTANTIATE_POWER(double, vector_vector);
INSTANTIATE_POWER(double, vector_scalar);
INSTANTIATE_POWER(double, scalar_vector);
INSTANTIATE_ONE(pow, double, scalar_scalar, 1);
