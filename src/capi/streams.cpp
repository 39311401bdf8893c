// Streams and events.
#include "capi/handles.hpp"
#include "capi/status.hpp"

using namespace ptxbind;
using namespace ptxbind::capi;

ptxbind_status ptxbind_stream_create(bool non_blocking, ptxbind_queue** stream) {
  const Stream::Mode mode = non_blocking ? Stream::Mode::non_blocking : Stream::Mode::blocking;
  return answer(stream, "stream", [&] { return new ptxbind_queue{Stream(mode)}; });
}

ptxbind_status ptxbind_stream_borrow(void* native, ptxbind_queue** stream) {
  return answer(stream, "stream",
                [&] { return new ptxbind_queue{Stream::borrow(static_cast<CUstream_st*>(native))}; });
}

void ptxbind_queue_destroy(ptxbind_queue* queue) { delete queue; }

ptxbind_status ptxbind_queue_synchronize(ptxbind_queue* queue) {
  return guarded([&] { stream_of(queue).synchronize(); });
}

ptxbind_status ptxbind_queue_done(ptxbind_queue* queue, bool* done) {
  return answer(done, "done", [&] { return stream_of(queue).done(); });
}

ptxbind_status ptxbind_queue_native(ptxbind_queue* queue, void** native) {
  return answer(native, "native", [&] { return stream_of(queue).native(); });
}

ptxbind_status ptxbind_queue_wait(ptxbind_queue* queue, const ptxbind_event* event) {
  return guarded([&] { stream_of(queue).wait(given(event, "event")->event); });
}

ptxbind_status ptxbind_event_create(bool timing, ptxbind_event** event) {
  return answer(event, "event",
                [&] { return new ptxbind_event{Event(timing ? Event::Timing::on : Event::Timing::off)}; });
}

void ptxbind_event_destroy(ptxbind_event* event) { delete event; }

ptxbind_status ptxbind_event_record(ptxbind_event* event, ptxbind_queue* queue) {
  return guarded([&] { given(event, "event")->event.record(queue_of(queue)); });
}

ptxbind_status ptxbind_event_synchronize(const ptxbind_event* event) {
  return guarded([&] { given(event, "event")->event.synchronize(); });
}

ptxbind_status ptxbind_event_done(const ptxbind_event* event, bool* done) {
  return answer(done, "done", [&] { return given(event, "event")->event.done(); });
}

ptxbind_status ptxbind_event_milliseconds(const ptxbind_event* start, const ptxbind_event* end,
                                          float* milliseconds) {
  return answer(milliseconds, "milliseconds",
                [&] { return given(end, "end")->event.milliseconds_since(given(start, "start")->event); });
}
