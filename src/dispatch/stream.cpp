#include <ptxbind/stream.hpp>

#include "base/fail.hpp"
#include "dispatch/ordering.hpp"
#include "dispatch/profile.hpp"

namespace ptxbind {

using detail::Context;
using detail::ContextScope;
using detail::StreamState;
using driver::api;

struct detail::EventState {
  Context& context;
  OwnedEvent event;
};

namespace {

std::shared_ptr<StreamState> create_stream(Stream::Mode mode) {
  Context& context = Context::current();
  const bool blocking = mode == Stream::Mode::blocking;
  cuda::Stream native = nullptr;
  api().cuStreamCreate(&native, blocking ? 0 : cuda::stream_non_blocking);
  return context.ordering().add(native,
                                blocking ? StreamState::Origin::blocking : StreamState::Origin::non_blocking);
}

/// Submits the noted work that a wait or an event on the stream covers.
void flush_before_mark(StreamState& stream) {
  detail::Ordering& ordering = stream.context().ordering();
  ordering.precede(stream, &stream == &ordering.legacy() ? detail::all_streams : 0);
}

}  // namespace

Event::Event(Timing timing) {
  Context& context = Context::current();
  state_ = std::make_shared<detail::EventState>(detail::EventState{
      context, detail::create_event(context, timing == Timing::on ? 0 : cuda::event_disable_timing)});
}

void Event::record(Queue queue) {
  StreamState& stream = *detail::resolve(queue).stream;
  const ContextScope scope(stream.context());
  if (&stream.context() != &state_->context) {
    fail("the event belongs to {}, but the stream is on device {}",
         state_->context.name_beside(stream.context()), stream.context().device().ordinal);
  }
  flush_before_mark(stream);
  api().cuEventRecord(native(), stream.native());
}

void Event::synchronize() const {
  const ContextScope scope(state_->context);
  api().cuEventSynchronize(native());
  detail::after_wait(state_->context);
}

bool Event::done() const {
  const ContextScope scope(state_->context);
  return driver::is_done(api().cuEventQuery.attempt(native()), "cuEventQuery");
}

float Event::milliseconds_since(const Event& start) const {
  start.synchronize();
  synchronize();
  const ContextScope scope(state_->context);
  float milliseconds = 0;
  const cuda::Status status = api().cuEventElapsedTime.attempt(&milliseconds, start.native(), native());
  if (status == cuda::Status::invalid_handle)
    fail("only recorded events with Timing::on, of one device, can be timed");
  if (status != cuda::Status::success) driver::fail_with(status, "cuEventElapsedTime");
  return milliseconds;
}

CUevent_st* Event::native() const { return state_->event.get(); }

Stream::Stream(std::shared_ptr<StreamState> state)
    : state_(std::move(state)), queue_(state_->queue_state().queue()) {}

Stream::Stream(Mode mode) : Stream(create_stream(mode)) {}

Stream Stream::borrow(CUstream_st* native) {
  constexpr std::uintptr_t legacy_handle = 1;
  constexpr std::uintptr_t per_thread_handle = 2;
  const auto number = reinterpret_cast<std::uintptr_t>(native);
  if (number <= legacy_handle) return Stream(Context::current().ordering().shared_legacy());
  cuda::Context owner = nullptr;
  if (number != per_thread_handle) api().cuStreamGetCtx(native, &owner);
  Context& context = owner != nullptr ? Context::of(owner) : Context::current();
  return Stream(context.ordering().add(native, StreamState::Origin::borrowed));
}

void Stream::synchronize() const {
  const ContextScope scope(state_->context());
  flush_before_mark(*state_);
  api().cuStreamSynchronize(native());
  detail::after_wait(state_->context());
}

bool Stream::done() const {
  const ContextScope scope(state_->context());
  flush_before_mark(*state_);
  return driver::is_done(api().cuStreamQuery.attempt(native()), "cuStreamQuery");
}

void Stream::wait(const Event& event) const {
  { const ContextScope event_is_alive(event.state_->context); }
  const ContextScope scope(state_->context());
  state_->flush();
  api().cuStreamWaitEvent(native(), event.native(), 0);
}

Device Stream::device() const { return Device(state_->context().device().ordinal); }

CUstream_st* Stream::native() const { return state_->native(); }

}  // namespace ptxbind
