// The interface that a batch implements.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include <ptxbind/argument.hpp>

#include "base/cuda_types.hpp"
#include "dispatch/queue_state.hpp"

namespace ptxbind::detail {

class LoadedKernel;
class ReadState;
struct Shape;

/// Work other than a launch: it puts itself on the stream that it is given.
using Action = std::function<void(cuda::Stream)>;

/// The buffers that some work uses. Entries may be null.
using Buffers = std::span<Allocation* const>;

inline std::vector<Allocation*> buffers_of(std::span<const Argument> arguments) {
  std::vector<Allocation*> buffers(arguments.size());
  for (std::size_t i = 0; i < buffers.size(); ++i) buffers[i] = arguments[i].reference.owner;
  return buffers;
}

/// A submit's failure is thrown only on the thread that noted the work. Otherwise it is kept for that thread.
enum class OnFailure : bool { throw_to_owner, keep };

class Recorder {
 public:
  /// `bytes` are the checked and packed `arguments`.
  virtual void note(Standing standing, LoadedKernel& kernel, const Shape& shape,
                    std::span<const std::byte> bytes, std::span<const Argument> arguments) = 0;

  /// `held_bytes` is the host memory that `action` keeps.
  virtual void note(Standing standing, Action action, Buffers buffers, std::size_t held_bytes) = 0;

  /// A polled read of `buffer`.
  virtual void note(Standing standing, std::shared_ptr<ReadState> read, Allocation& buffer) = 0;

  /// Says that the latest note gives a new buffer its zeros, which it must still get if the note is lost.
  virtual void mark_zeroing(Allocation& buffer) = 0;

  /// Whether a call that has not run yet may use the buffer.
  virtual bool may_call_with(const Allocation& buffer) const = 0;

  /// Says that the program has dropped a buffer, whose memory is kept for the notes.
  virtual void mark_dropped(const Allocation& buffer) = 0;

  /// Puts the noted work on the stream.
  virtual void flush(OnFailure on_failure) = 0;

  /// The same before a scope's `work` with `buffers` goes past the batch. It does not throw.
  virtual void step_aside(std::string_view work, Buffers buffers) = 0;

 protected:
  ~Recorder() = default;
};

}  // namespace ptxbind::detail
