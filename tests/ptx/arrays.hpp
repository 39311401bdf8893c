// Test data on the host and the device.
#pragma once

#include <algorithm>
#include <complex>
#include <cstring>
#include <random>
#include <vector>

#include <ptxbind/kernels.hpp>
#include <ptxbind/ptxbind.hpp>

#include "cases.hpp"
#include "support/test.hpp"

#define NEEDS_FAMILIES() SKIP_UNLESS(ptxbind::bundled::has_families(), "needs nvcc")

namespace ptxbind::test {

/// The cases of at most so many elements on the simulator, and of a few million on a GPU.
template <class Case>
std::vector<Case> affordable(std::vector<Case> cases, std::size_t most_simulated = 140'000) {
  const std::size_t most = on_real_gpu() ? 4'200'000 : most_simulated;
  std::erase_if(cases, [=](const Case& one) { return one.elements() > most; });
  return cases;
}

/// Any integer, or reals from -1 to 1.
template <class T>
T random_value(std::mt19937_64& random) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(random());
  } else if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(static_cast<double>(random()) * 0x1p-63 - 1);
  } else {
    return {random_value<typename T::value_type>(random), random_value<typename T::value_type>(random)};
  }
}

template <class T>
std::vector<T> random_values(std::size_t count, unsigned seed) {
  std::mt19937_64 random(seed);
  std::vector<T> values(count);
  for (T& value : values) value = random_value<T>(random);
  return values;
}

template <class T>
bool same_bits(const std::vector<T>& a, const std::vector<T>& b) {
  return a.size() == b.size() && (a.empty() || std::memcmp(a.data(), b.data(), a.size() * sizeof(T)) == 0);
}

/// A slice between guard elements, which reading it checks.
template <class T>
class Guarded : public Slice<T> {
 public:
  explicit Guarded(const std::vector<T>& values, Placement placement = Placement::aligned,
                   std::size_t nth = 0)
      : Guarded(values.size(), guard + offset_of(placement, nth)) {
    this->upload(values);
  }

  std::vector<T> values() const {
    std::vector<T> all = whole_.to_host();
    const auto first = all.begin() + before_;
    const auto last = first + this->size();
    const auto intact = [](const T& value) { return value == filler; };
    CHECK(std::all_of(all.begin(), first, intact));
    CHECK(std::all_of(last, all.end(), intact));
    return {first, last};
  }

 private:
  static constexpr std::size_t guard = 128;
  static constexpr T filler = T(77);

  Guarded(std::size_t count, std::size_t before)
      : whole_(std::vector<T>(before + count + guard, filler)), before_(before) {
    Slice<T>::operator=(whole_.subspan(before, count));
  }

  Buffer<T> whole_;
  std::size_t before_;
};

}  // namespace ptxbind::test
