#include <ptxbind/stream.hpp>

#include "base/fail.hpp"
#include "dispatch/batch_order.hpp"
#include "dispatch/host_wait.hpp"

namespace ptxbind {

using detail::Context;
using detail::ContextScope;
using detail::DirectWork;
using detail::StreamState;
using driver::api;

struct detail::EventState {
  explicit EventState(Context& current, unsigned flags)
      : context(current.home()), event(create_event(context, flags)) {}

  Context& context;
  OwnedEvent event;
  std::atomic<const StreamState*> stream{nullptr};  ///< of its last record; only ever compared
};

namespace {

std::shared_ptr<StreamState> register_stream(Context& context, cuda::Stream native, unsigned flags,
                                             StreamState::Ownership ownership) {
  const auto kind = (flags & cuda::stream_non_blocking) != 0 ? StreamState::Kind::non_blocking
                                                             : StreamState::Kind::blocking;
  return detail::StreamRegistry::of(context).add(context, native, kind, ownership);
}

std::shared_ptr<StreamState> create_stream(Stream::Mode mode) {
  Context& context = Context::current();
  const unsigned flags = mode == Stream::Mode::blocking ? 0 : cuda::stream_non_blocking;
  cuda::Stream native = nullptr;
  api().cuStreamCreate(&native, flags);
  return register_stream(context, native, flags, StreamState::Ownership::own);
}

/// A wait or an event on the default stream covers every batch,
/// as a launch there may have been meant for one.
detail::StreamSet covered_by_mark(const StreamState& stream) {
  return stream.is_default() ? detail::all_streams : 0;
}

void submit_before_wait(StreamState& stream) {
  detail::refuse_wait_in_capture();
  const DirectWork submitted(stream, covered_by_mark(stream));
}

}  // namespace

Event::Event(Timing timing)
    : state_(std::make_shared<detail::EventState>(Context::current(),
                                                  timing == Timing::on ? 0 : cuda::event_disable_timing)) {}

void Event::record(Queue queue) {
  detail::QueueState& named = detail::resolve(queue);
  // Other code may wait for the event, so in a scope it is recorded where it would be without one.
  StreamState& stream =
      *(named.standing == detail::Standing::default_stream ? detail::bypass(named, "an event", {}) : named)
           .stream;
  const ContextScope scope(stream.context());
  if (&stream.context().home() != &state_->context) {
    fail("the event belongs to {}, but the stream is on device {}",
         state_->context.name_beside(stream.context()), stream.context().device().ordinal);
  }
  detail::CallCapture::spoil();  // A graph would not record it.
  const DirectWork direct(stream, covered_by_mark(stream));
  api().cuEventRecord(native(), stream.native());
  state_->stream = &stream;
}

void Event::synchronize() const {
  detail::await(state_->context, {.stream = state_->stream}, [this] { api().cuEventSynchronize(native()); });
}

bool Event::done() const {
  bool is_done = false;
  detail::await(state_->context, {.stream = state_->stream},
                [&] { is_done = driver::is_done(api().cuEventQuery.attempt(native()), "cuEventQuery"); });
  return is_done;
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
  if (number <= legacy_handle) return Stream(Context::current().part<detail::DefaultStream>().state);
  const driver::RelaxedCapture relaxed;
  cuda::Context owner = nullptr;
  if (number != per_thread_handle) api().cuStreamGetCtx(native, &owner);
  Context& context = owner != nullptr ? Context::of(owner) : Context::current();
  // Asking would spoil a capture. To take a stream for a non-blocking one only adds events.
  unsigned flags = cuda::stream_non_blocking;
  if (!driver::is_capturing(native)) api().cuStreamGetFlags(native, &flags);
  return Stream(register_stream(context, native, flags, StreamState::Ownership::borrowed));
}

void Stream::synchronize() const {
  detail::await(state_->context(), {.stream = state_.get()}, [this] {
    submit_before_wait(*state_);
    const detail::CapturesHeldOff no_captures = detail::hold_off_captures(state_->context());
    api().cuStreamSynchronize(state_->native());
  });
}

bool Stream::done() const {
  bool is_done = false;
  detail::await(state_->context(), {.stream = state_.get()}, [&] {
    submit_before_wait(*state_);
    const detail::CapturesHeldOff no_captures = detail::hold_off_captures(state_->context());
    is_done = driver::is_done(api().cuStreamQuery.attempt(state_->native()), "cuStreamQuery");
  });
  return is_done;
}

void Stream::wait(const Event& event) const {
  { const ContextScope event_is_alive(event.state_->context); }
  const ContextScope scope(state_->context());
  const DirectWork direct(*state_, 0);
  api().cuStreamWaitEvent(state_->native(), event.native(), 0);
}

Device Stream::device() const { return Device(state_->context().device().ordinal); }

CUstream_st* Stream::native() const {
  state_->share();
  // Other code may now capture the stream, and the default stream could take no work during that.
  if (state_->is_ordered_with_default() && !driver::is_off_limits())
    detail::submit_own_scope(detail::OnFailure::keep);
  return state_->native();
}

}  // namespace ptxbind
