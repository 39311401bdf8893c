#include <ptxbind/kernels/fields.hpp>

#include "checks.hpp"
#include "generated/madd2.hpp"
#include "shapes.hpp"

namespace ptxbind::bundled {

void madd2(Span<float> dst, float a, Span<const float> x, float b, Span<const float> y, Queue queue) {
  constexpr Checks check("madd2");
  check.elementwise({"dst", dst}, {"x", x});
  check.elementwise({"dst", dst}, {"y", y});
  kernels::madd2(spread(dst.size(), madd2_items, queue), pointer(dst), pointer(x), a, pointer(y), b,
                 dst.size());
}

}  // namespace ptxbind::bundled
