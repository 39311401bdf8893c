// Sums of elements and of products.
#include "reduction.cuh"

/// The sum of x*y, or without `has_y` of x.
template <class Real, int parts, bool skip_nans, bool has_y>
struct Sum {
  using Value = Factor<Real, parts>;
  using Pack = Elements<Real, parts>;
  static constexpr int packs = reduction_packs / (has_y ? 2 : 1);
  using Tile = ::Tile<Pack, packs>;
  /// Only two packs are added as floats before they join a double, so the error does not grow with n.
  using Total = std::conditional_t<std::is_same_v<Real, float>, Number<double, parts>, Value>;

  const Real* x;
  const Real* y;
  Products products;

  __device__ static void add_term(Value& few, const Value& x, const Value& y) {
    if constexpr (has_y) {
      few.template add_product<skip_nans>(x, y);
    } else if (!skip_nans || !x.is_nan()) {
      few.add(x);
    }
  }

  template <bool packed>
  __device__ void add_tile(Total& total, Tile tile) const {
    Value few{};
#pragma unroll
    for (int pack = 0; pack < packs; ++pack) {
      const Pack xs = Pack::template load<packed>(x, products.x_stride, tile.first(pack));
      const Pack ys = has_y ? Pack::template load<packed>(y, products.y_stride, tile.first(pack)) : xs;
#pragma unroll
      for (int i = 0; i < Pack::count; ++i) add_term(few, xs[i], ys[i]);
      if (pack % 2 == 0) continue;
      total.add(few);
      few = {};
    }
  }

  __device__ Total element(std::int64_t i) const {
    const Value from_x = Value::load(x + i * products.x_stride);
    Value term{};
    add_term(term, from_x, has_y ? Value::load(y + i * products.y_stride) : from_x);
    return Total::load(term.part);
  }
};

/// Writes the sum of x*y to `z`, or adds it to `z`.
template <class Real, int parts, bool skip_nans>
__global__ void __launch_bounds__(reduction_block, 2)
    sum_products(Real* z, const Real* x, const Real* y, Products products, bool packed, bool add_to_z,
                 void* scratch) {
  using Reduction = Sum<Real, parts, skip_nans, true>;
  typename Reduction::Total total;
  if (!reduce(Reduction{x, y, products}, total, products.count, packed, scratch)) return;
  if (add_to_z) total.add(Reduction::Value::load(z));
  total.store(z);
}

template <class Real, int parts, bool skip_nans>
__global__ void __launch_bounds__(reduction_block, 2)
    sum_elements(Real* result, const Real* x, Products products, bool packed, void* scratch) {
  using Reduction = Sum<Real, parts, skip_nans, false>;
  typename Reduction::Total total;
  if (reduce(Reduction{x, nullptr, products}, total, products.count, packed, scratch)) total.store(result);
}

#define INSTANTIATE(Real, parts, skip_nans)                                                                \
  template __global__ void sum_products<Real, parts, skip_nans>(Real*, const Real*, const Real*, Products, \
                                                                bool, bool, void*);                        \
  template __global__ void sum_elements<Real, parts, skip_nans>(Real*, const Real*, Products, bool, void*)

FOR_EACH_ELEMENT_TYPE(INSTANTIATE);
