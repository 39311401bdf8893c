#include <cstdint>

#include "elementwise.cuh"
#include "number.cuh"
#include "parameters.hpp"

using ptxbind::bundled::add_products_items;
using ptxbind::bundled::Products;

/// z += x*y for each element. `z` may be `x` or `y`.
template <class Real, int parts, bool skip_nans>
__global__ void add_products(Real* z, const Real* x, const Real* y, Products products) {
  using Value = Factor<Real, parts>;
  struct Terms {
    Value x, y, z;
  };
  const auto read = [&](std::int64_t i) {
    return Terms{Value::load(x + i * products.x_stride), Value::load(y + i * products.y_stride),
                 Value::load(z + i * products.z_stride)};
  };
  const auto write = [&](std::int64_t i, Terms terms) {
    terms.z.template add_product<skip_nans>(terms.x, terms.y);
    terms.z.store(z + i * products.z_stride);
  };
  for_each_element<add_products_items<sizeof(Real) * parts>>(products.count, read, write);
}

#define INSTANTIATE(Real, parts, skip_nans) \
  template __global__ void add_products<Real, parts, skip_nans>(Real*, const Real*, const Real*, Products)

FOR_EACH_ELEMENT_TYPE(INSTANTIATE);
