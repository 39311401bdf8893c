#include <ptxbind/kernels/mulsum.hpp>
#include <ptxbind/kernels/reductions.hpp>

#include "add_products.hpp"
#include "reduction.hpp"
#include "shapes.hpp"
#include "sums.hpp"
#include "walk.hpp"

namespace ptxbind::bundled::untyped {
namespace {

template <class Real, int parts>
void check_no_race(const Checks& check, const Walk<Real, parts>& z, const Walk<Real, parts>& x,
                   const Walk<Real, parts>& y) {
  if (z.step() < z.element_size) check.fail_overlap("each element of z", "the next");
  for (const auto* input : {&x, &y}) {
    if (z.may_race_with(*input)) check.fail_overlap(z.name(), input->name());
  }
}

struct Call {
  Result result;
  const Sequence &z, &x, &y;
  Queue queue;
};

template <class Real, int parts, bool skip_nans>
void run_mulsum(const Call& call) {
  const Checks check(call.result == Result::add ? "mulsum_add" : "mulsum");
  const std::uint64_t count = call.x.count;
  check.size("y", call.y.count, count, "x has");
  check.size("z", call.z.count, count, "x has");
  if (call.result == Result::overwrite) check.size("the result", call.z.memory_size, 1, "a sum has");
  const Walk<Real, parts> z(check, "z", call.z), x(check, "x", call.x), y(check, "y", call.y);
  const Products products{count, x.real_stride(), y.real_stride(), z.real_stride()};

  if (count == 0 && call.result == Result::add) return;
  // A sum is written after every input has been read, so it may lie anywhere.
  if (call.z.stride == 0) {
    const Reduction reduction(kernels::sums_module, blocks_for_products(count, x.element_size), call.queue);
    return kernels::sum_products<Real, parts, skip_nans>(reduction.launch(), z.pointer(), x.pointer(),
                                                         y.pointer(), products, x.packed() && y.packed(),
                                                         call.result == Result::add, reduction.scratch());
  }

  if (count > 1) check_no_race(check, z, x, y);
  kernels::add_products<Real, parts, skip_nans>(
      spread(count, add_products_items<sizeof(Real) * parts>, call.queue), z.pointer(), x.pointer(),
      y.pointer(), products);
}

/// Calls `function<Real, parts, skip_nans>()`.
template <class Function>
void with_term(Element element, Nans nans, const Function& function) {
  with_element(element, [&]<class Real, int parts>() {
    if constexpr (std::is_floating_point_v<Real>) {
      if (nans == Nans::skip) return function.template operator()<Real, parts, true>();
    }
    function.template operator()<Real, parts, false>();
  });
}

}  // namespace

void mulsum(Element element, Nans nans, Result result, const Sequence& z, const Sequence& x,
            const Sequence& y, Queue queue) {
  with_term(element, nans, [&]<class Real, int parts, bool skip_nans>() {
    run_mulsum<Real, parts, skip_nans>({result, z, x, y, queue});
  });
}

void sum(Element element, Nans nans, const Sequence& result, const Sequence& x, Queue queue) {
  const Checks check("sum");
  check.size("the result", result.count, 1, "a sum has");
  with_term(element, nans, [&]<class Real, int parts, bool skip_nans>() {
    const Walk<Real, parts> elements(check, "x", x);
    const Reduction reduction(kernels::sums_module, blocks_for_elements(x.count, elements.element_size),
                              queue);
    kernels::sum_elements<Real, parts, skip_nans>(
        reduction.launch(), Ptr<Real>(result.memory), elements.pointer(),
        Products{x.count, elements.real_stride(), 0, 0}, elements.packed(), reduction.scratch());
  });
}

}  // namespace ptxbind::bundled::untyped
