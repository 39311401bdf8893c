#include "harness/program.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/hash.hpp"
#include "data.hpp"
#include "harness/recording.hpp"

namespace ptxbind::bench {

void Step::note_read(std::span<const std::byte> bytes) {
  ++reads_;
  // The hash is part of the timed step, so it takes only the start of a long read.
  const std::size_t size = std::min<std::size_t>(bytes.size(), 16);
  hash_of_reads_ = stable_hash({reinterpret_cast<const char*>(bytes.data()), size}, hash_of_reads_);
}

std::span<const std::byte> Step::record_byte_reads(const std::vector<Slice<const std::byte>>& slices) {
  return recording_->read(slices);
}

std::vector<ProgramEntry>& all_programs() {
  static std::vector<ProgramEntry> programs;
  return programs;
}

template <class T>
Buffer<T> noise(std::size_t count, double low, double high, unsigned seed) {
  auto values = Buffer<T>::uninitialized(count);
  kernels::make_noise<T>(linear(count), values, count, low, high, seed);
  return values;
}

template <class T>
std::uint64_t hash_elements(const Slice<const T>& elements) {
  Buffer<unsigned long long> sums(2);
  kernels::add_hashes<T>(linear(std::min<std::size_t>(elements.size(), 1 << 17)), sums, elements,
                         elements.size());
  const auto result = sums.to_host();
  if (result[1] != 0) fail("{} of a result's {} elements are not finite", result[1], elements.size());
  return result[0];
}

#define PTXBIND_BENCH_INSTANTIATE(T)                               \
  template Buffer<T> noise(std::size_t, double, double, unsigned); \
  template std::uint64_t hash_elements(const Slice<const T>&);
PTXBIND_BENCH_INSTANTIATE(float)
PTXBIND_BENCH_INSTANTIATE(double)
PTXBIND_BENCH_INSTANTIATE(int)
PTXBIND_BENCH_INSTANTIATE(unsigned char)

}  // namespace ptxbind::bench
