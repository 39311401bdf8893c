// Sequences of launches, replayed as an optimised graph with the results of plain launches.
#pragma once

#include <cstddef>
#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <ptxbind/export.hpp>
#include <ptxbind/pointer.hpp>
#include <ptxbind/stream.hpp>

namespace ptxbind {

namespace detail {
class BatchState;
class Redirection;
}  // namespace detail

/// Each rewrite can be turned off. None changes a result.
struct BatchOptions {
  bool merge = true;             ///< independent launches of one kernel become one
  bool fuse = true;              ///< element-wise launches become one kernel
  bool bake = true;              ///< integers and null pointers that stay the same become constants
  bool dependent_launch = true;  ///< a kernel starts up while its predecessor ends
  bool tune = true;  ///< time the alternatives on the program's own iterations, and keep the fastest

  /// Declares that all of the program's other GPU work goes through this batch while one of its scopes is
  /// open. The scope then notes work on memory that other code may hold, and keeps only its stream's order.
  bool exclusive = false;

  /// In a long step that follows a wait, the first part runs while the rest is being noted.
  bool early_start = true;

  /// In a long loop of very short steps that no other code can see,
  /// a step may wait at its submit for the next few.
  bool group_steps = true;
};

/// What a batch has done so far. A run is a stretch of work that can be replayed together. It ends at a
/// submit, a call() with no key, an upload, a read, or a cooperative or cluster launch.
struct BatchCounts {
  std::size_t submits = 0;            ///< those that other work caused included
  std::size_t plain_runs = 0;         ///< launched one by one
  std::size_t new_plans = 0;          ///< plans made so far
  std::size_t replays = 0;            ///< runs that went through a plan
  std::size_t rewritten_replays = 0;  ///< those with a rewritten kernel
  std::size_t fallbacks = 0;          ///< times that a baked value or a fused range changed
  std::size_t launches_noted = 0;     ///< launches given to the batch
  std::size_t launches_run = 0;       ///< fewer, by merging and fusion
  std::size_t bypasses = 0;           ///< times that a scope's work went straight to the default stream
  std::size_t early_starts = 0;       ///< times that part of a step went ahead of its submit
};

/// Memory that another library's call touches: a Buffer, a Slice, device_span() or device_ptr().
struct BufferUse {
  /// All the elements of a Buffer or Slice.
  template <class T>
  BufferUse(const detail::Elements<T>& elements)
      : reference(detail::memory_of(elements).reference()), bytes(elements.size_bytes()) {}

  /// Another library's memory, as far as device_span() promised.
  template <class T>
  BufferUse(const Ptr<T>& pointer) : reference(pointer.reference()), bytes(reference.promised_bytes) {}

  detail::Reference reference;  ///< where it starts
  std::size_t bytes;            ///< 0 if that is not known
};

/// The function of a call with a key.
/// What a lambda holds by value counts as part of the key, but not what that points to.
class KeyedCall {
 public:
  /// Takes anything that can be called with a `CUstream`.
  template <class Function>
    requires std::is_convertible_v<Function, std::function<void(CUstream_st*)>>
  KeyedCall(Function function) {
    // A std::function holds only the address of a copy, which tells nothing.
    if constexpr (!std::is_empty_v<Function> &&
                  !std::is_same_v<Function, std::function<void(CUstream_st*)>>) {
#if __has_builtin(__builtin_clear_padding)
      __builtin_clear_padding(&function);
#endif
      values_.assign(reinterpret_cast<const char*>(&function), sizeof function);
    }
    function_ = std::move(function);
  }

 private:
  friend class Batch;

  std::string values_;
  std::function<void(CUstream_st*)> function_;
};

/// Notes the work that is given `.on(batch)`, and runs it at submit(). Keep it across iterations: it learns.
/// Whatever depends on noted work submits it first, and so does the destructor.
class PTXBIND_API Batch {
 public:
  /// A function that queues another library's work on the stream that it is given.
  using NativeCall = std::function<void(CUstream_st*)>;

  /// By default on the legacy default stream, where a call with a key cannot be captured.
  explicit Batch(const Stream& stream = Stream::borrow(nullptr), const BatchOptions& options = {});

  /// @{
  /// A batch that has been moved from throws when it is used.
  Batch(Batch&& other) noexcept;
  Batch& operator=(Batch&& other) noexcept;
  /// @}

  ~Batch();

  /// Asynchronous, as if everything noted had been launched on the stream in that order.
  void submit();

  /// Runs `f` with the native stream when the batch is submitted,
  /// after all earlier work and before all later.
  void call(NativeCall f);

  /// The same for an `f` that only queues work on the stream, and touches no buffer of the program but those
  /// named. Once its first captures have agreed it is replayed, and `f` runs again only now and then: put
  /// whatever else it depends on into `key`.
  void call(std::string_view key, std::initializer_list<BufferUse> reads,
            std::initializer_list<BufferUse> writes, KeyedCall f);

  /// The same with lists that are put together at run time.
  void call(std::string_view key, std::span<const BufferUse> reads, std::span<const BufferUse> writes,
            KeyedCall f);

  /// The same for a call that may run beside other calls. `state` names all that it shares with them besides
  /// buffers, such as a plan, a handle or a workspace: calls with a name in common keep their order.
  void call(std::string_view key, std::initializer_list<BufferUse> reads,
            std::initializer_list<BufferUse> writes, std::initializer_list<std::string_view> state,
            KeyedCall f);

  /// The same with lists that are put together at run time.
  void call(std::string_view key, std::span<const BufferUse> reads, std::span<const BufferUse> writes,
            std::span<const std::string_view> state, KeyedCall f);

  /// Submits, and drops all that was learnt of a key. Call it before destroying what the key's calls use.
  void forget(std::string_view key);

  /// Waits for rewritten kernels that are being compiled. Only benchmarks and tests need it.
  void wait_for_compiler();

  BatchCounts counts() const;  ///< how many submits, replays and launches there have been

  /// The counts, and for every plan what was merged, fused or baked, why not more, and what to change.
  std::string explain() const;

  /// The plans of the latest submit, for `dot`.
  std::string graphviz() const;

  const Stream& stream() const;  ///< the stream that the work runs on

  /// Lets `.on(batch)`, `fill(value, batch)` and their like take it.
  operator Queue() const {
    if (detail::Internals::state(queue_) == nullptr) fail_moved();
    return queue_;
  }

 private:
  friend class BatchScope;

  [[noreturn]] static void fail_moved();
  detail::BatchState& state() const;

  std::unique_ptr<detail::BatchState> state_;
  Queue queue_;
};

/// Sends this thread's work that has no `.on(..)` to a batch, and submits it at the end of the scope. Work
/// that other code could see goes to the default stream at once, unless the batch is BatchOptions::exclusive.
class PTXBIND_API BatchScope {
 public:
  /// The batch must outlive the scope, which must end on the thread that began it.
  explicit BatchScope(Batch& batch);
  BatchScope(const BatchScope&) = delete;
  BatchScope& operator=(const BatchScope&) = delete;
  ~BatchScope();

 private:
  std::unique_ptr<detail::Redirection> redirection_;
};

}  // namespace ptxbind
