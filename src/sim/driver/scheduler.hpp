// Work runs as late as CUDA allows: on the thread that waits for it, and only what that wait covers.
// A program that forgets a wait therefore sees stale data every time, not once in a while.
#pragma once

#include <memory>
#include <vector>

#include "sim/driver/objects.hpp"

namespace ptxbind::sim {

class Scheduler {
 public:
  explicit Scheduler(Driver& driver) : driver_(driver) {}

  /// Queues the work, or adds it to the stream's capture.
  void submit(Stream& stream, SharedWork work, Marker after = {});

  void run_to(const Marker& marker);
  void drain(Stream& stream);
  void drain(const Context& context);

  void begin_capture(Stream& stream, int mode);
  Dag end_capture(Stream& stream);
  void join_capture(Stream& stream, const Event& event);
  void abandon_captures(const Context& context);
  void abandon_capture_from(const Stream& origin);

  /// Whether the stream is the legacy one, and a stream that is ordered with it is being captured.
  bool is_held_by_capture(const Stream& stream) const;

  /// Each of these fails, and spoils the capture, where a real driver does.
  void forbid_capture_of(Stream& stream);
  void forbid_capture_in(const Context& context);
  void forbid_unsafe_call(int thread_mode);

 private:
  void add_to_capture(Stream& stream, SharedWork work);
  void check_legacy_use(const Stream& stream);
  void close(Capture& capture);
  template <class Predicate>
  void spoil_captures(cuda::Status status, const char* reason, const Predicate& is_affected);

  Driver& driver_;
  std::vector<std::shared_ptr<Stream>> busy_;
  std::vector<std::shared_ptr<Capture>> captures_;
  std::size_t backlog_ = 0;
};

}  // namespace ptxbind::sim
