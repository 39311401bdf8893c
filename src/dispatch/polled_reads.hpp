// Small reads that a kernel writes to pinned memory, where the host polls for them. That saves the copy
// engine's turn and the driver's wait, which together take about 10 us.
#pragma once

#include <array>
#include <atomic>
#include <future>
#include <memory>
#include <mutex>

#include "dispatch/read_kernel.hpp"
#include "dispatch/stream_state.hpp"
#include "driver/jit.hpp"

namespace ptxbind::detail {

class LoadGate;
class PolledReads;

/// Runs `rest`, which comes between queueing a read and recording the event that tells of its end.
/// If that fails it waits, since nothing else could tell when the read's place is free for another.
template <class Rest>
void after_queued_read(cuda::Stream stream, const Rest& rest) {
  try {
    rest();
  } catch (...) {
    driver::api().cuStreamSynchronize.attempt(stream);
    throw;
  }
}

/// Where one read lands. The context must be current in each call.
class ReadSlot {
 public:
  /// It must then be launched by the caller, and marked.
  void add_to(ReadLaunch& launch) const { launch.add(from_, words_, bytes_); }

  /// Queues it by itself, and marks it.
  void launch(cuda::Stream stream);

  /// Tells it that it has just been queued on `stream`.
  void mark(cuda::Stream stream);

  /// For one that has been queued on `stream` before: it now also waits for what is there by now.
  void move_to_end_of(cuda::Stream stream);

  /// Whether no kernel may still write to it. It does not wait.
  bool is_over();

  /// Waits for the value, or throws the fault that keeps it from coming.
  void collect(void* to);

 private:
  friend class PolledReads;

  bool has_arrived();
  bool has_ended() const;

  PolledReads* owner_ = nullptr;
  PolledWord* words_ = nullptr;
  cuda::Address from_ = 0;
  std::size_t bytes_ = 0;
  std::size_t arrived_ = 0;  ///< words
  bool is_in_flight_ = false;
  bool waits_for_end_ = false;
  OwnedEvent ended_;

  // Launching a graph of one kernel takes half as long as launching the kernel.
  OwnedGraph graph_;
  cuda::GraphNode node_ = nullptr;
  OwnedExecutable executable_;
  ReadLaunch launched_;
};

class PolledReads {
 public:
  struct GiveBack {
    void operator()(ReadSlot* slot) const { slot->owner_->give_back(*slot); }
  };
  using Lease = std::unique_ptr<ReadSlot, GiveBack>;

  static constexpr ContextPart slot = ContextPart::polled_reads;
  static PolledReads& of(const Context& context) { return context.home().part<PolledReads>(); }
  explicit PolledReads(Context& home) : context_(home) {}

  /// While one lives, the kernel is compiled in the background. Its end waits for the compiler, since the
  /// program may destroy the context next.
  class BackgroundCompiling {
   public:
    explicit BackgroundCompiling(const Context& context);
    BackgroundCompiling(const BackgroundCompiling&) = delete;
    BackgroundCompiling& operator=(const BackgroundCompiling&) = delete;
    ~BackgroundCompiling();

    void wait() const;

   private:
    PolledReads& reads_;
  };

  /// Null if the read must be a copy. The lowest free slot is taken, so a loop's arguments stay the same.
  Lease take(cuda::Address from, std::size_t bytes);

  /// Call it after a read that was a copy, when the GPU is likely to be idle. The kernel is loaded once
  /// enough small ones have come to be worth compiling it.
  void count_copy(std::size_t bytes) noexcept;

  /// Loads the kernel now, for a program that is about to start kernels which a load would wait for.
  void preload() noexcept;

  /// Has each read end with the driver's own wait, which is what prints a kernel's output.
  void wait_through_driver() { waits_through_driver_ = true; }

  cuda::Function function() const { return function_.load(std::memory_order_acquire); }

 private:
  friend class ReadSlot;

  void try_to_load(LoadGate* gate) noexcept;
  void start_compiling();
  bool is_compiled() const;
  driver::CompileResult compile() const;
  void load();
  void give_back(ReadSlot& used) noexcept;

  Context& context_;
  std::atomic<cuda::Function> function_{nullptr};
  std::atomic<bool> waits_through_driver_{false};
  std::mutex load_mutex_;  ///< guards the next six
  std::size_t background_users_ = 0;
  std::shared_future<driver::CompileResult> compiled_;  ///< in the background
  std::size_t copies_ = 0;
  bool has_tried_to_load_ = false;
  OwnedModule module_;
  OwnedHostMemory memory_;
  std::atomic<std::uint64_t> taken_{0};
  std::array<ReadSlot, 64> slots_;
};

}  // namespace ptxbind::detail
