// From a Sequence of any type to checked elements of one type.
#pragma once

#include <algorithm>
#include <numeric>

#include <ptxbind/kernels/sequence.hpp>

#include "checks.hpp"
#include "parameters.hpp"

namespace ptxbind::bundled::untyped {

/// A Sequence that is known to stay inside its memory, of elements made of `parts` values of `Real`.
template <class Real, int parts = 1>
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
  bool packed() const { return stride_ == element_size && start_.address % reduction_pack_bytes == 0; }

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

/// Calls `function<Real, parts>()`. Integers are unsigned.
template <class Function>
void with_element(Element element, const Function& function) {
  switch (element) {
    case Element::int8:
      return function.template operator()<std::uint8_t, 1>();
    case Element::int16:
      return function.template operator()<std::uint16_t, 1>();
    case Element::int32:
      return function.template operator()<std::uint32_t, 1>();
    case Element::int64:
      return function.template operator()<std::uint64_t, 1>();
    case Element::float32:
      return function.template operator()<float, 1>();
    case Element::float64:
      return function.template operator()<double, 1>();
    case Element::complex64:
      return function.template operator()<float, 2>();
    case Element::complex128:
      return function.template operator()<double, 2>();
  }
}

}  // namespace ptxbind::bundled::untyped
