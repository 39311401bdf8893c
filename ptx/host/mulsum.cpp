#include <algorithm>
#include <numeric>

#include <ptxbind/kernels/mulsum.hpp>

#include "add_products.hpp"
#include "checks.hpp"
#include "shapes.hpp"
#include "sum_products.hpp"

namespace ptxbind::bundled::untyped {
namespace {

/// A Sequence that is known to stay inside its memory, of elements made of `parts` values of `Real`.
template <class Real, int parts>
class Walk {
 public:
  static constexpr std::uint64_t element_size = sizeof(Real) * parts;

  Walk(const Checks& check, const char* name, const Sequence& sequence)
      : name_(name), start_(sequence.memory), stride_(sequence.stride) {
    if (stride_ % std::int64_t{sizeof(Real)} != 0) {
      fail("{}: the stride of {} is {} bytes, which is not a multiple of its alignment, {}", check.function(),
           name, stride_, sizeof(Real));
    }
    if (sequence.count == 0) return;
    if (sequence.memory_size == 0 || __builtin_mul_overflow(sequence.count - 1, step(), &reach_) ||
        reach_ > (sequence.memory_size - 1) * element_size) {
      fail("{}: {} has {} elements at a stride of {} bytes, which reach past its {} bytes", check.function(),
           name, sequence.count, stride_, sequence.memory_size * element_size);
    }
    if (stride_ < 0) {
      start_.address += (sequence.memory_size - 1) * element_size;
      start_.promised_bytes = 0;  // A promise reaches forward only.
    }
  }

  const char* name() const { return name_; }
  Ptr<Real> pointer() const { return Ptr<Real>(start_); }
  std::int64_t real_stride() const { return stride_ / std::int64_t{sizeof(Real)}; }
  std::uint64_t step() const { return stride_ < 0 ? -static_cast<std::uint64_t>(stride_) : stride_; }
  bool packed() const { return stride_ == element_size && start_.address % sum_pack_bytes == 0; }

  /// Whether an element of this may share a byte with an element of `other` that has another index.
  bool may_race_with(const Walk& other) const {
    if (start_.address == other.start_.address && stride_ == other.stride_) return false;
    if (lowest() >= other.end() || other.lowest() >= end()) return false;
    // Interleaved sequences, such as the columns of a matrix, share a range but no byte.
    const std::uint64_t period = std::gcd(step(), other.step());
    const std::uint64_t shift =
        (std::max(lowest(), other.lowest()) - std::min(lowest(), other.lowest())) % period;
    return shift < element_size || period - shift < element_size;
  }

 private:
  std::uint64_t lowest() const { return start_.address - (stride_ < 0 ? reach_ : 0); }
  std::uint64_t end() const { return lowest() + reach_ + element_size; }

  const char* name_;
  detail::Reference start_;
  std::int64_t stride_;
  std::uint64_t reach_ = 0;  ///< bytes from the first element to the last
};

template <class Real, int parts>
void check_no_race(const Checks& check, const Walk<Real, parts>& z, const Walk<Real, parts>& x,
                   const Walk<Real, parts>& y) {
  if (z.step() < z.element_size) check.fail_overlap("each element of z", "the next");
  for (const auto* input : {&x, &y}) {
    if (z.may_race_with(*input)) check.fail_overlap(z.name(), input->name());
  }
}

template <class Real, int parts, bool skip_nans>
void launch_sum(const Walk<Real, parts>& z, const Walk<Real, parts>& x, const Walk<Real, parts>& y,
                const Products& products, Result result, Queue queue) {
  // The stream's scratch memory holds the partial sums, then the count of finished blocks.
  constexpr std::size_t partials_bytes = sum_max_blocks * sizeof(std::complex<double>);
  constexpr std::uint64_t block_elements =
      sum_block * std::min<std::uint64_t>(4, sum_packs * sum_pack_bytes / Walk<Real, parts>::element_size);
  const std::uint64_t blocks =
      std::clamp<std::uint64_t>(detail::blocks_for(products.count, block_elements), 1, sum_max_blocks);
  const detail::Memory scratch =
      blocks > 1 ? detail::scratch(queue, partials_bytes + sizeof(unsigned)) : detail::Memory();
  detail::Reference finished = scratch.reference();
  if (blocks > 1) finished.address += partials_bytes;

  kernels::sum_products<Real, parts, skip_nans>({.grid = blocks, .block = sum_block, .queue = queue},
                                                z.pointer(), x.pointer(), y.pointer(), products,
                                                x.packed() && y.packed(), result == Result::add,
                                                Ptr<void>(scratch.reference()), Ptr<unsigned>(finished));
}

struct Call {
  Nans nans;
  Result result;
  const Sequence &z, &x, &y;
  Queue queue;
};

template <class Real, int parts = 1, bool skip_nans = false>
void run(const Call& call) {
  if constexpr (std::is_floating_point_v<Real> && !skip_nans) {
    if (call.nans == Nans::skip) return run<Real, parts, true>(call);
  }
  const Checks check(call.result == Result::add ? "mulsum_add" : "mulsum");
  const std::uint64_t count = call.x.count;
  check.size("y", call.y.count, count, "x has");
  check.size("z", call.z.count, count, "x has");
  if (call.result == Result::overwrite) check.size("the result", call.z.memory_size, 1, "a sum has");
  const Walk<Real, parts> z(check, "z", call.z), x(check, "x", call.x), y(check, "y", call.y);
  const Products products{count, x.real_stride(), y.real_stride(), z.real_stride()};

  if (count == 0 && call.result == Result::add) return;
  // A sum is written after every input has been read, so it may lie anywhere.
  if (call.z.stride == 0)
    return launch_sum<Real, parts, skip_nans>(z, x, y, products, call.result, call.queue);

  if (count > 1) check_no_race(check, z, x, y);
  kernels::add_products<Real, parts, skip_nans>(
      spread(count, add_products_items<sizeof(Real) * parts>, call.queue), z.pointer(), x.pointer(),
      y.pointer(), products);
}

}  // namespace

void mulsum(Element element, Nans nans, Result result, const Sequence& z, const Sequence& x,
            const Sequence& y, Queue queue) {
  const Call call{nans, result, z, x, y, queue};
  switch (element) {
    case Element::int8:
      return run<std::uint8_t>(call);
    case Element::int16:
      return run<std::uint16_t>(call);
    case Element::int32:
      return run<std::uint32_t>(call);
    case Element::int64:
      return run<std::uint64_t>(call);
    case Element::float32:
      return run<float>(call);
    case Element::float64:
      return run<double>(call);
    case Element::complex64:
      return run<float, 2>(call);
    case Element::complex128:
      return run<double, 2>(call);
  }
}

}  // namespace ptxbind::bundled::untyped
