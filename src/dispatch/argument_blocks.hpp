#pragma once

#include <atomic>
#include <cstddef>
#include <mutex>
#include <vector>

#include "dispatch/signature.hpp"

namespace ptxbind::detail {

/// Makes the array that the driver takes: a pointer to each argument.
inline void point_at(std::byte* bytes, std::span<const std::size_t> offsets, std::vector<void*>& pointers) {
  pointers.resize(offsets.size());
  for (std::size_t i = 0; i < offsets.size(); ++i) pointers[i] = bytes + offsets[i];
}

/// A kernel's argument struct, with the array of pointers into it that the driver takes.
struct ArgumentBlock {
  std::vector<std::byte> bytes;
  std::vector<void*> pointers;
};

/// A mutex that nobody waits for. Unlike std::mutex it unlocks with a plain store, and so need not wait for
/// the driver's writes to the GPU to drain.
class TryMutex {
 public:
  bool try_lock() {
    return !is_locked_.load(std::memory_order_relaxed) &&
           !is_locked_.exchange(true, std::memory_order_acquire);
  }
  void unlock() { is_locked_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> is_locked_{false};
};

/// The argument blocks of one kernel. A thread that finds a block busy takes the next, and never waits.
class ArgumentBlocks {
  // A cache line each, or threads with blocks of their own would still slow each other.
  struct alignas(64) Guarded {
    TryMutex mutex;
    ArgumentBlock block;
    std::atomic<Guarded*> spare{nullptr};
  };

 public:
  class Lease {
   public:
    explicit Lease(Guarded& locked) : lock_(locked.mutex, std::adopt_lock), block_(locked.block) {}
    ArgumentBlock* operator->() const { return &block_; }

   private:
    std::lock_guard<TryMutex> lock_;
    ArgumentBlock& block_;
  };

  ArgumentBlocks() = default;
  ArgumentBlocks(const ArgumentBlocks&) = delete;
  ArgumentBlocks& operator=(const ArgumentBlocks&) = delete;
  ~ArgumentBlocks();

  Lease take(const Signature& signature) {
    for (std::atomic<Guarded*>* link = &first_;;) {
      Guarded* guarded = link->load(std::memory_order_acquire);
      if (guarded == nullptr) [[unlikely]]
        guarded = grow(*link, signature);
      if (guarded->mutex.try_lock()) [[likely]]
        return Lease(*guarded);
      link = &guarded->spare;
    }
  }

 private:
  static Guarded* grow(std::atomic<Guarded*>& link, const Signature& signature);

  std::atomic<Guarded*> first_{nullptr};
};

}  // namespace ptxbind::detail
