#pragma once

namespace ptxbind::bundled {

/// What binary() does to each pair. Comparisons give 1 or 0.
enum class Operation { add, sub, mul, div, pow, gt, gte, lt, lte, eq, ne };

}  // namespace ptxbind::bundled
