// Memory: the uploads, reads, copies and fills that take their place in a stream or batch.
#include "dispatch/queued_memory.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include <ptxbind/memory.hpp>

#include "base/fail.hpp"
#include "dispatch/allocation.hpp"
#include "dispatch/batch_order.hpp"
#include "dispatch/memory_kernels.hpp"
#include "dispatch/pending_read.hpp"

namespace ptxbind::detail {

using driver::api;

namespace {

using Touched = std::initializer_list<Allocation*>;

/// The program may free its own memory unseen, so a transfer with it is not left waiting.
void submit_if_freeable(Recorder& batch, Touched touched) {
  if (std::ranges::any_of(touched, &Allocation::is_programs_own)) batch.flush(OnFailure::throw_to_owner);
}

void enqueue(QueueState& queue, Touched touched, Action action, std::size_t held_bytes = 0) {
  StreamState& stream = *queue.stream;
  const ContextScope scope(stream.context());
  StreamSet related = touched.size() == 0 ? all_streams : 0;
  for (Allocation* allocation : touched) {
    related |= allocation->possible_users();
    allocation->use_on(queue);
  }
  if (queue.recorder != nullptr) {
    queue.recorder->note(queue.standing, std::move(action), touched, held_bytes);
    return submit_if_freeable(*queue.recorder, touched);
  }
  {
    const DirectWork direct(stream, related);
    action(stream.native());
  }
  if (!stream.is_captured_by_program() || CallCapture::is_active()) return;
  for (Allocation* allocation : touched)
    allocation->expose(Exposure::within);  // The graph may run on any stream.
}

template <class Write>
void enqueue_write(QueueState& queue, Touched touched, Write write, std::size_t held_bytes = 0) {
  auto write_and_tell = [write = std::move(write),
                         &lull = queue.stream->activity().lull](cuda::Stream stream) {
    write(stream);
    lull.end();
  };
  enqueue(queue, touched, std::move(write_and_tell), held_bytes);
}

/// The driver has taken its own copy of pageable memory by the time it returns.
auto upload_action(cuda::Address to, const void* from, std::size_t size) {
  const auto* first = static_cast<const std::byte*>(from);
  return [to, bytes = std::vector(first, first + size)](cuda::Stream stream) {
    refuse_captured_transfer(stream);
    api().cuMemcpyHtoDAsync(to, bytes.data(), bytes.size(), stream);
  };
}

/// Buffers' own operations default to the legacy stream of their device, whichever device is current.
QueueState& resolve_for(Queue queue, Touched touched) {
  Context& home = (*touched.begin())->context();
  const auto usual_context = [&]() -> Context& {
    cuda::Context handle = nullptr;
    api().cuCtxGetCurrent(&handle);
    if (handle == nullptr || handle == home.handle()) return home;
    Context& current = Context::current();  // It may be a green context of theirs.
    return &current.home() == &home ? current : home;
  };
  QueueState& named = Internals::state(queue) != nullptr ? resolve(queue) : default_queue(usual_context());
  const bool is_seen =
      named.standing == Standing::default_stream && std::ranges::any_of(touched, &Allocation::is_exposed);
  return is_seen ? bypass(named, "a fill, copy, upload or read", touched) : named;
}

auto memset_action(const Memory& to, const void* element, std::size_t period) {
  unsigned pattern = 0;
  std::memcpy(&pattern, element, period);
  return [address = to.reference().address, bytes = to.bytes(), pattern, period](cuda::Stream stream) {
    memset_by_driver(address, bytes, &pattern, period, stream);
  };
}

}  // namespace

std::shared_ptr<ReadState> Memory::read(Queue queue) const {
  if (bytes_ == 0) return nullptr;
  QueueState& state = resolve_for(queue, {owner_.get()});
  const ContextScope scope(state.stream->context());
  auto read = std::make_shared<ReadState>(state, Reference{reference_.address, owner_.get()}, bytes_);
  if (state.recorder != nullptr && read->is_polled()) {
    owner_->use_on(state);
    state.recorder->note(state.standing, read, *owner_);
    submit_if_freeable(*state.recorder, {owner_.get()});
  } else {
    enqueue(state, {owner_.get()}, [read](cuda::Stream stream) { read->start(stream); });
  }
  return read;
}

void Memory::write(const void* from, std::size_t count, std::size_t element_size, Queue queue) const {
  check_count(count, element_size);
  if (bytes_ == 0) return;
  QueueState& state = resolve_for(queue, {owner_.get()});
  // As an action, this would submit the batch.
  if (state.recorder != nullptr && owner_->is_programs_own() && upload_by_kernel(state, *this, from)) return;
  enqueue_write(state, {owner_.get()}, upload_action(reference_.address, from, bytes_), bytes_);
}

void upload_to_variable(QueueState& queue, cuda::Address to, const void* from, std::size_t bytes) {
  QueueState& taken =
      queue.standing == Standing::default_stream ? bypass(queue, "setting a variable", {}) : queue;
  if (taken.recorder != nullptr) add_to(taken.stream->activity().unbounded, taken.stream->bit());
  enqueue_write(taken, {}, upload_action(to, from, bytes), bytes);
}

void Memory::copy_from(const Memory& from, std::size_t element_size, Queue queue) const {
  check_count(from.bytes_ / element_size, element_size);
  if (bytes_ == 0 || (owner_ == from.owner_ && reference_.address == from.reference_.address)) return;
  if (owner_ == from.owner_ && AddressRange{reference_.address, reference_.address + bytes_}.overlaps(
                                   {from.reference_.address, from.reference_.address + bytes_})) {
    fail("the source and destination of a copy overlap");
  }
  const auto copy = [to = reference_.address, source = from.reference_.address,
                     bytes = bytes_](cuda::Stream stream) { api().cuMemcpyAsync(to, source, bytes, stream); };
  if (Context& other = from.owner_->context(); &other != &owner_->context()) {
    // No stream orders two contexts, so the host does.
    if (Shadow* shadow = owner_->shadow()) shadow->admit_thread();
    from.owner_->prepare_for_host();
    owner_->prepare_for_host();
    wait_for(other, from.owner_->usage());
    return transfer_now(owner_->context(), {owner_->known_users(), owner_->is_exposed()}, copy);
  }
  QueueState& state = resolve_for(queue, {owner_.get(), from.owner_.get()});
  if (state.recorder != nullptr && copy_by_kernel(state, *this, from, element_size)) return;
  enqueue_write(state, {owner_.get(), from.owner_.get()}, copy);
}

void Memory::fill(const void* element, std::size_t element_size, Queue queue) const {
  if (bytes_ == 0) return;
  QueueState& state = resolve_for(queue, {owner_.get()});
  const std::size_t period = period_of(element, element_size);
  const bool is_memset = suits_memset(reference_.address, period);
  if ((state.recorder != nullptr || !is_memset) &&
      fill_by_kernel(state, *this, element, element_size, period))
    return;
  if (is_memset) return enqueue_write(state, {owner_.get()}, memset_action(*this, element, period));

  // An element of any other size goes in once, and is then doubled.
  const std::size_t count = bytes_ / element_size;
  part(0, 1, element_size).write(element, 1, element_size, state.queue());
  for (std::size_t filled = 1; filled < count; filled *= 2) {
    const std::size_t more = std::min(filled, count - filled);
    part(filled, more, element_size).copy_from(part(0, more, element_size), element_size, state.queue());
  }
}

}  // namespace ptxbind::detail
