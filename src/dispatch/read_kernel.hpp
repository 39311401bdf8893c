// The kernel that hands small values to a polling host.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "base/cuda_types.hpp"

namespace ptxbind::detail {

inline constexpr std::size_t largest_polled_read = 8192;

/// Four bytes of the value in the low half, and 1 in the high. One store carries both, so the host needs no
/// order between stores.
using PolledWord = std::uint64_t;

constexpr std::size_t polled_words(std::size_t bytes) { return (bytes + 3) / 4; }

inline constexpr const char* read_kernel_name = "read_to_host";

/// From compute capability 9.0 it waits for its predecessor itself, and so may start early.
constexpr bool read_kernel_waits(int sm) { return sm >= 90; }

std::string read_kernel_text(int sm);

/// One launch of it, and at the same time its argument.
class ReadLaunch {
 public:
  static constexpr std::size_t most_reads = 8;

  bool is_empty() const { return count_ == 0; }
  std::size_t room() const { return most_reads - count_; }
  void add(cuda::Address from, const PolledWord* to, std::size_t bytes) {
    reads_[count_++] = {from, reinterpret_cast<cuda::Address>(to), bytes};
  }

  /// Makes what earlier kernels wrote to host memory arrive first. That takes most of a microsecond.
  void order_host_memory() { orders_host_memory_ = 1; }

  bool orders_host_memory() const { return orders_host_memory_ != 0; }

  /// The result points to `argument`, and that to this.
  cuda::KernelNode node(cuda::Function function, void*& argument);

  bool operator==(const ReadLaunch&) const = default;

 private:
  struct Read {
    cuda::Address from = 0;
    cuda::Address to = 0;
    std::uint64_t bytes = 0;
    bool operator==(const Read&) const = default;
  };

  std::uint32_t orders_host_memory_ = 0;
  std::uint32_t count_ = 0;
  std::array<Read, most_reads> reads_{};
};

}  // namespace ptxbind::detail
