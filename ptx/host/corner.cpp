#include <ptxbind/kernels/fields.hpp>

#include "checks.hpp"
#include "generated/corner.hpp"
#include "shapes.hpp"

namespace ptxbind::bundled {
namespace {

void check_corner(const Checks& check, const Extent& array, const Dim3& size, const Extent& padded,
                  const Dim3& padded_size) {
  if (size.x > padded_size.x || size.y > padded_size.y || size.z > padded_size.z) {
    fail("{}: {} is {} x {} x {}, which is larger than the padded array's {} x {} x {}", check.function(),
         array.name, size.x, size.y, size.z, padded_size.x, padded_size.y, padded_size.z);
  }
  check.covers(array, size);
  check.covers(padded, padded_size);
  if (size == padded_size) {
    check.same_or_apart(array, padded);
  } else {
    check.apart(array, padded);
  }
}

template <class Index>
Corner corner_of(const Dim3& size, const Dim3& padded_size, const Span<float>& written) {
  return {.cells = size.x * size.y * size.z,
          .by_x = divisor<Index>(size.x),
          .by_y = divisor<Index>(size.y),
          .row_gap = padded_size.x - size.x,
          .layer_gap = (padded_size.y - size.y) * padded_size.x,
          .lead = lead_for(written)};
}

}  // namespace

void copyunpad(Span<float> dst, Dim3 size, Span<const float> padded, Dim3 padded_size, Queue queue) {
  check_corner(Checks("copyunpad"), {"dst", dst}, size, {"padded", padded}, padded_size);
  if (dst.size() == 0) return;
  with_index_for(padded.size(), [&]<class Index>(Index) {
    const Corner corner = corner_of<Index>(size, padded_size, dst);
    kernels::copyunpad<Index>(spread(corner.cells + corner.lead, corner_items, queue), pointer(dst),
                              pointer(padded), corner);
  });
}

void copypad(Span<float> padded, Dim3 padded_size, Span<const float> src, Dim3 size, Queue queue) {
  check_corner(Checks("copypad"), {"src", src}, size, {"padded", padded}, padded_size);
  if (src.size() == 0) return;
  with_index_for(padded.size(), [&]<class Index>(Index) {
    const Corner corner = corner_of<Index>(size, padded_size, padded);
    kernels::copypad<Index>(spread(corner.cells + corner.lead, corner_items, queue), pointer(padded),
                            pointer(src), corner);
  });
}

}  // namespace ptxbind::bundled
