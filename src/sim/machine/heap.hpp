#pragma once

#include <cstddef>
#include <map>
#include <mutex>

#include "sim/machine/lanes.hpp"
#include "sim/machine/memory.hpp"

namespace ptxbind::sim {

/// What `malloc` in a kernel draws from.
class Heap {
 public:
  static constexpr std::size_t capacity = std::size_t{8} << 20;

  explicit Heap(Address base) : gaps_{{base, capacity}} {}

  /// 0 when it is exhausted.
  Address allocate(std::size_t bytes);

  /// False if the address is not that of a live block.
  bool free(Address address);

 private:
  std::mutex mutex_;
  std::map<Address, std::size_t> gaps_;
  std::map<Address, std::size_t> blocks_;
};

}  // namespace ptxbind::sim
