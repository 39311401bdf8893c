#pragma once

#include <cstdint>
#include <memory>

#include <ptxbind/device.hpp>
#include <ptxbind/export.hpp>
#include <ptxbind/queue.hpp>

struct CUstream_st;
struct CUevent_st;

namespace ptxbind {

namespace detail {
class StreamState;
struct EventState;
}  // namespace detail

/// A point in a stream. Copies are the same event.
class PTXBIND_API Event {
 public:
  /// Without timing an event is cheaper, and milliseconds_since() throws.
  enum class Timing : bool { off, on };

  /// A new event on the current device.
  explicit Event(Timing timing = Timing::on);

  // With no move, none is ever left empty.
  Event(const Event&) = default;
  Event& operator=(const Event&) = default;

  /// Marks the end of the work queued so far, noted work included.
  void record(Queue queue = {});
  void synchronize() const;  ///< waits for the work before its last record
  bool done() const;         ///< whether that work has ended

  /// Waits for this event and gives the GPU's time between the two.
  float milliseconds_since(const Event& start) const;

  CUevent_st* native() const;  ///< the `CUevent`, for another library

 private:
  friend class Stream;
  std::shared_ptr<detail::EventState> state_;
};

/// A queue of work that runs in order. Copies are the same stream.
class PTXBIND_API Stream {
 public:
  /// How it is ordered with the legacy default stream.
  enum class Mode : std::uint8_t {
    blocking,      ///< ordered with the legacy default stream, as from `cudaStreamCreate`
    non_blocking,  ///< ordered by events only
  };

  /// A new stream on the current device.
  explicit Stream(Mode mode = Mode::blocking);

  // With no move, none is ever left empty.
  Stream(const Stream&) = default;
  Stream& operator=(const Stream&) = default;

  /// A `CUstream` or `cudaStream_t` that another library owns and keeps until this object is gone.
  /// Null is the legacy default stream.
  static Stream borrow(CUstream_st* native);

  /// Waits for the work queued so far, noted work included.
  void synchronize() const;

  /// Whether that work has ended. It submits noted work, but does not wait.
  bool done() const;

  /// Later work on this stream waits for the event's last record.
  void wait(const Event& event) const;

  Device device() const;        ///< the one that it runs on
  CUstream_st* native() const;  ///< the `CUstream`, for another library

  /// Lets `.on(stream)`, `fill(value, stream)` and their like take it.
  operator Queue() const { return queue_; }

 private:
  friend struct detail::Internals;

  explicit Stream(std::shared_ptr<detail::StreamState> state);
  const std::shared_ptr<detail::StreamState>& state() const { return state_; }

  std::shared_ptr<detail::StreamState> state_;
  Queue queue_;
};

}  // namespace ptxbind
