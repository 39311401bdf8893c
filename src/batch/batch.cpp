#include <ptxbind/batch.hpp>

#include "base/fail.hpp"
#include "batch/batch_state.hpp"

namespace ptxbind {

using detail::BatchState;

namespace {

/// What a call launches with no `.on(..)` belongs on the batch's stream, at the call's place.
detail::Action with_default_queue(BatchState& batch, Batch::NativeCall f) {
  if (!f) fail("Batch::call needs a function");
  return [&batch, f = std::move(f)](cuda::Stream stream) {
    const detail::Redirection redirection(batch.queue());
    f(stream);
  };
}

}  // namespace

Batch::Batch(const Stream& stream, const BatchOptions& options)
    : state_(std::make_unique<BatchState>(stream, options)), queue_(state_->queue()) {}

Batch::Batch(Batch&& other) noexcept
    : state_(std::move(other.state_)), queue_(std::exchange(other.queue_, {})) {}

Batch& Batch::operator=(Batch&& other) noexcept {
  Batch taken(std::move(other));
  std::swap(state_, taken.state_);
  std::swap(queue_, taken.queue_);
  return *this;
}

Batch::~Batch() {
  // At exit the notes stay, in case a later destructor still reads their result.
  if (driver::is_off_limits()) static_cast<void>(state_.release());
}

BatchState& Batch::state() const {
  if (!state_) fail_moved();
  return *state_;
}

void Batch::submit() { state().submit(); }

void Batch::call(NativeCall f) { state().note_call(with_default_queue(state(), std::move(f))); }

void detail::call_at_any_time(Batch& batch, Batch::NativeCall function) {
  auto& state = static_cast<BatchState&>(*Internals::state(Queue(batch))->recorder);
  state.note_call(with_default_queue(state, std::move(function)), BatchState::CallTime::any);
}

void Batch::call(std::string_view key, std::initializer_list<BufferUse> reads,
                 std::initializer_list<BufferUse> writes, KeyedCall f) {
  call(key, std::span(reads), std::span(writes), std::move(f));
}

void Batch::call(std::string_view key, std::span<const BufferUse> reads, std::span<const BufferUse> writes,
                 KeyedCall f) {
  state().note_call({key, f.values_, reads, writes}, with_default_queue(state(), std::move(f.function_)));
}

void Batch::call(std::string_view key, std::initializer_list<BufferUse> reads,
                 std::initializer_list<BufferUse> writes, std::initializer_list<std::string_view> state,
                 KeyedCall f) {
  call(key, std::span(reads), std::span(writes), std::span(state), std::move(f));
}

void Batch::call(std::string_view key, std::span<const BufferUse> reads, std::span<const BufferUse> writes,
                 std::span<const std::string_view> state, KeyedCall f) {
  BatchState& batch = this->state();
  batch.note_call({key, f.values_, reads, writes, state}, with_default_queue(batch, std::move(f.function_)));
}

void Batch::forget(std::string_view key) { state().forget(key); }

void Batch::wait_for_compiler() { state().wait_for_compiler(); }

BatchCounts Batch::counts() const { return state().counts(); }

std::string Batch::explain() const { return state().explain(); }

std::string Batch::graphviz() const { return state().graphviz(); }

const Stream& Batch::stream() const { return state().stream(); }

void Batch::fail_moved() { fail("this batch has been moved from"); }

}  // namespace ptxbind
