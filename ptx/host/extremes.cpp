#include <limits>

#include <ptxbind/kernels/reductions.hpp>

#include "extremes.hpp"
#include "reduction.hpp"
#include "walk.hpp"

namespace ptxbind::bundled::untyped {
namespace {

template <class T>
Search search_for(const Extreme& extreme, std::uint64_t count, std::int64_t stride) {
  constexpr std::uint64_t all = std::numeric_limits<std::uint64_t>::max() >> (64 - 8 * sizeof(T));
  constexpr std::uint64_t sign = all / 2 + 1;
  return {.count = count,
          .stride = stride,
          .kept_bits = extreme.goal == Goal::largest_magnitude ? all - sign : all,
          .flipped_bits = (extreme.goal == Goal::smallest ? all : 0) ^ (extreme.is_signed_integer ? sign : 0),
          .nan_key = extreme.nans == Nans::skip ? 0 : all};
}

}  // namespace

void find_extreme(const Extreme& extreme, const Sequence& result, const Sequence& x, Queue queue) {
  const Checks check(name_of(extreme));
  check.size("the result", result.count, 1, "an extreme has");
  if (x.count == 0) fail("{}: x is empty, so it has no extreme", check.function());
  with_element(extreme.element, [&]<class T, int parts>() {
    if constexpr (parts != 1) {
      fail("{}: complex numbers have no order", check.function());
    } else {
      const Walk<T> elements(check, "x", x);
      const Search search = search_for<T>(extreme, x.count, elements.real_stride());
      const Reduction reduction(kernels::extremes_module, blocks_for_elements(x.count, sizeof(T)), queue);
      if (extreme.answer == Answer::value) {
        kernels::find_extreme<T>(reduction.launch(), Ptr<T>(result.memory), elements.pointer(), search,
                                 elements.packed(), reduction.scratch());
      } else {
        kernels::find_position<T>(reduction.launch(), Ptr<std::int64_t>(result.memory), elements.pointer(),
                                  search, elements.packed(), reduction.scratch());
      }
    }
  });
}

}  // namespace ptxbind::bundled::untyped
