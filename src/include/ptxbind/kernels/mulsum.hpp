// Sums of products of 8- to 64-bit integers (which wrap), float,
// double and their std::complex (which are not conjugated).
#pragma once

#include <ptxbind/export.hpp>
#include <ptxbind/kernels/sequence.hpp>
#include <ptxbind/queue.hpp>

namespace ptxbind::bundled {
namespace untyped {

enum class Result : bool { overwrite, add };

PTXBIND_API void mulsum(Element element, Nans nans, Result result, const Sequence& z, const Sequence& x,
                        const Sequence& y, Queue queue);

}  // namespace untyped

/// Overwrites the one element of `result` with the sum of x*y, without waiting for it. Equal inputs give
/// equal bits, whatever their strides and alignment.
template <Nans nans = Nans::propagate, class Result, class T = ElementOf<Result>>
void mulsum(Result&& result, const Strided<const ElementOf<Result>>& x,
            const Strided<const ElementOf<Result>>& y, Queue queue = {}) {
  untyped::mulsum(untyped::element<T>(), nans, untyped::Result::overwrite,
                  Strided<T>(Span<T>(result), x.count, 0), x, y, queue);
}

/// z += x*y for each element. If the stride of `z` is zero, its first element gains the whole sum.
template <Nans nans = Nans::propagate, class Z, class T = ElementOf<Z>>
void mulsum_add(Z&& z, const Strided<const ElementOf<Z>>& x, const Strided<const ElementOf<Z>>& y,
                Queue queue = {}) {
  untyped::mulsum(untyped::element<T>(), nans, untyped::Result::add, Strided<T>(z), x, y, queue);
}

}  // namespace ptxbind::bundled
