// Streams and events.
#include "sim/driver/entry.hpp"

namespace ptxbind::sim {
namespace {

constexpr auto captured_event = static_cast<Status>(907);

// A query runs the work too. Nothing else would, and the program may be asking in a loop.
void wait_for_stream(Driver& driver, cuda::Stream handle) {
  Stream& stream = driver.stream(handle);
  driver.scheduler.forbid_capture_of(stream);
  driver.scheduler.forbid_unsafe_call(host_thread().capture_mode);
  driver.scheduler.drain(stream);
  require_healthy(*stream.context);
}

void wait_for_event(Driver& driver, const Event& event) {
  if (event.capture_tail) {
    const auto capture = event.capture.lock();
    if (capture) capture->is_invalidated = true;
    refuse(capture ? captured_event : Status::invalid_value,
           "the event was last recorded in a stream capture");
  }
  driver.scheduler.forbid_unsafe_call(host_thread().capture_mode);
  driver.scheduler.run_to(event.marker);
  require_healthy(*event.context);
}

}  // namespace

extern "C" {

Status cuStreamCreate(cuda::Stream* stream, unsigned flags) {
  return serve(Call::cuStreamCreate, [&](Driver& driver) {
    cuda::Stream& result = required(stream);
    result = driver.streams.add(
        std::make_shared<Stream>(Driver::healthy(), (flags & cuda::stream_non_blocking) == 0));
  });
}

Status cuStreamDestroy_v2(cuda::Stream stream) {
  return serve(Call::cuStreamDestroy, [&](Driver& driver) {
    driver.scheduler.abandon_capture_from(driver.streams[stream]);
    driver.streams.remove(stream);
  });
}

Status cuStreamGetCtx(cuda::Stream stream, cuda::Context* context) {
  return serve(Call::cuStreamGetCtx,
               [&](Driver& driver) { required(context) = handle_of(driver.stream(stream).context); });
}

Status cuStreamGetFlags(cuda::Stream stream, unsigned* flags) {
  return serve(Call::cuStreamGetFlags, [&](Driver& driver) {
    required(flags) = driver.stream(stream).is_blocking ? 0 : cuda::stream_non_blocking;
  });
}

// No context here is a green one.
Status cuStreamGetGreenCtx(cuda::Stream /*stream*/, cuda::GreenContext* context) {
  return serve(Call::cuStreamGetGreenCtx, [&](Driver& /*driver*/) { required(context) = nullptr; });
}

Status cuGreenCtxGetDevResource(cuda::GreenContext /*context*/, cuda::DeviceResource* /*resource*/,
                                int /*type*/) {
  return serve(Call::cuGreenCtxGetDevResource, [](Driver& /*driver*/) {
    refuse(Status::invalid_context, "the simulator has no green contexts");
  });
}

Status cuStreamQuery(cuda::Stream stream) {
  return serve(Call::cuStreamQuery, [&](Driver& driver) { wait_for_stream(driver, stream); });
}

Status cuStreamSynchronize(cuda::Stream stream) {
  return serve(Call::cuStreamSynchronize, [&](Driver& driver) { wait_for_stream(driver, stream); });
}

Status cuStreamWaitEvent(cuda::Stream stream, cuda::Event event, unsigned /*flags*/) {
  return serve(Call::cuStreamWaitEvent, [&](Driver& driver) {
    Stream& waiter = driver.stream(stream);
    const Event& awaited = driver.events[event];
    if (waiter.capture || awaited.capture_tail) return driver.scheduler.join_capture(waiter, awaited);
    driver.scheduler.submit(waiter, nullptr, awaited.marker);
  });
}

Status cuEventCreate(cuda::Event* event, unsigned flags) {
  return serve(Call::cuEventCreate, [&](Driver& driver) {
    cuda::Event& result = required(event);
    result = driver.events.add(
        {.context = &Driver::healthy(), .is_timed = (flags & cuda::event_disable_timing) == 0});
  });
}

Status cuEventDestroy_v2(cuda::Event event) {
  return serve(Call::cuEventDestroy, [&](Driver& driver) { driver.events.remove(event); });
}

Status cuEventRecord(cuda::Event event, cuda::Stream stream) {
  return serve(Call::cuEventRecord, [&](Driver& driver) {
    Stream& on = driver.stream(stream);
    Event& recorded = driver.events[event];
    if (recorded.context != on.context)
      refuse(Status::invalid_handle, "the event and the stream belong to different contexts");
    Event next{.context = recorded.context, .is_timed = recorded.is_timed, .capture = on.capture};
    if (on.capture) {
      next.capture_tail = on.capture_tail;
    } else {
      next.stamp.time = std::make_shared<std::chrono::steady_clock::time_point>();
      driver.scheduler.submit(on, make_work(next.stamp));
      next.marker = on.end();
    }
    recorded = std::move(next);
  });
}

Status cuEventQuery(cuda::Event event) {
  return serve(Call::cuEventQuery, [&](Driver& driver) { wait_for_event(driver, driver.events[event]); });
}

Status cuEventSynchronize(cuda::Event event) {
  return serve(Call::cuEventSynchronize,
               [&](Driver& driver) { wait_for_event(driver, driver.events[event]); });
}

Status cuEventElapsedTime(float* milliseconds, cuda::Event start, cuda::Event end) {
  return serve(Call::cuEventElapsedTime, [&](Driver& driver) {
    const auto time_of = [&](cuda::Event handle) {
      const Event& event = driver.events[handle];
      if (!event.is_timed || !event.stamp.time)
        refuse(Status::invalid_handle, "the event has no timing, or was not recorded");
      driver.scheduler.run_to(event.marker);
      require_healthy(*event.context);
      return *event.stamp.time;
    };
    const auto started = time_of(start);
    required(milliseconds) = std::chrono::duration<float, std::milli>(time_of(end) - started).count();
  });
}
}

}  // namespace ptxbind::sim
