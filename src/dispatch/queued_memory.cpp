// Memory: the uploads, reads, copies and fills that take their place in a stream or batch.
#include <algorithm>
#include <cstring>
#include <vector>

#include <ptxbind/memory.hpp>

#include "base/fail.hpp"
#include "dispatch/context_memory.hpp"
#include "dispatch/memory_kernels.hpp"
#include "dispatch/ordering.hpp"

namespace ptxbind::detail {

using driver::api;

namespace {

void enqueue(QueueState& queue, std::initializer_list<Allocation*> touched, Action action) {
  StreamState& stream = *queue.stream;
  const ContextScope scope(stream.context());
  StreamSet related = 0;
  for (Allocation* allocation : touched) {
    related |= allocation->users();
    allocation->use_on(stream);
  }
  if (queue.recorder != nullptr) return queue.recorder->note(std::move(action));
  stream.context().ordering().precede(stream, related);
  action(stream.native());
}

/// A graph would keep the host's address and use it long after it is gone.
void refuse_capture(cuda::Stream stream) {
  if (driver::is_capturing(stream))
    fail("an upload or read cannot be captured into a graph; copy through a pinned buffer");
}

/// Buffers' own operations default to the legacy stream of their device, whichever device is current.
QueueState& resolve_for(Queue queue, const Allocation& allocation) {
  if (queue.state() != nullptr) return resolve(queue);
  QueueState* scope = Redirection::target();
  const bool is_in_scope = scope != nullptr && &scope->stream->context() == &allocation.context();
  return is_in_scope ? *scope : allocation.context().legacy_queue();
}

/// The fewest bytes, a power of two, whose repetition is the element; else the element's size.
std::size_t period_of(const void* element, std::size_t size) {
  const auto* bytes = static_cast<const std::byte*>(element);
  for (std::size_t period = 1; size % period == 0; period *= 2) {
    if (std::equal(bytes + period, bytes + size, bytes)) return period;
  }
  return size;
}

Action memset_action(const Memory& to, const void* pattern, std::size_t period) {
  unsigned value = 0;
  std::memcpy(&value, pattern, period);
  return [address = to.reference().address, count = to.bytes() / period, value, period](cuda::Stream stream) {
    if (period == 1) return api().cuMemsetD8Async(address, value, count, stream);
    if (period == 2) return api().cuMemsetD16Async(address, value, count, stream);
    api().cuMemsetD32Async(address, value, count, stream);
  };
}

}  // namespace

class ReadState {
 public:
  ReadState(Context& context, StreamSet stream, std::size_t bytes)
      : context_(context), stream_(stream), bytes_(bytes), landing_(context.memory().take_landing(bytes)) {}

  ~ReadState() {
    context_.clean_up([this] {
      api().cuEventSynchronize(landing_.arrived.get());
      context_.memory().return_landing(std::move(landing_));
    });
  }

  void start(cuda::Address from, cuda::Stream stream) {
    refuse_capture(stream);
    api().cuMemcpyDtoHAsync(landing_.memory.get(), from, bytes_, stream);
    api().cuEventRecord(landing_.arrived.get(), stream);
    started_ = true;
  }

  void collect(void* to) {
    const ContextScope scope(context_);
    if (!started_) context_.ordering().flush(stream_);
    if (!started_) fail("the read did not run, because its batch failed before it");
    api().cuEventSynchronize(landing_.arrived.get());
    context_.rethrow_deferred();
    std::memcpy(to, landing_.memory.get(), bytes_);
  }

 private:
  Context& context_;
  StreamSet stream_;
  std::size_t bytes_;
  Landing landing_;
  std::atomic<bool> started_{false};
};

void collect(ReadState* read, void* to) {
  if (read != nullptr) read->collect(to);
}

std::shared_ptr<ReadState> Memory::read(Queue queue) const {
  if (bytes_ == 0) return nullptr;
  QueueState& state = resolve_for(queue, *owner_);
  const ContextScope scope(owner_->context());
  auto read = std::make_shared<ReadState>(owner_->context(), state.stream->bit(), bytes_);
  enqueue(state, {owner_.get()},
          [read, from = reference_.address](cuda::Stream stream) { read->start(from, stream); });
  return read;
}

void Memory::write(const void* from, std::size_t count, std::size_t element_size, Queue queue) const {
  check_count(count, element_size);
  if (bytes_ == 0) return;
  // The driver has taken its own copy of pageable memory by the time it returns.
  const auto* first = static_cast<const std::byte*>(from);
  enqueue(resolve_for(queue, *owner_), {owner_.get()},
          [to = reference_.address, bytes = std::vector(first, first + bytes_)](cuda::Stream stream) {
            refuse_capture(stream);
            api().cuMemcpyHtoDAsync(to, bytes.data(), bytes.size(), stream);
          });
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
    const ContextScope source_scope(other);
    other.ordering().wait(from.owner_->users());
    const ContextScope scope(owner_->context());
    return owner_->context().ordering().transfer(owner_->users(), copy);
  }
  QueueState& state = resolve_for(queue, *owner_);
  if (state.recorder != nullptr && copy_by_kernel(state, *this, from, element_size)) return;
  enqueue(state, {owner_.get(), from.owner_.get()}, copy);
}

void Memory::fill(const void* element, std::size_t element_size, Queue queue) const {
  if (bytes_ == 0) return;
  QueueState& state = resolve_for(queue, *owner_);
  const std::size_t period = period_of(element, element_size);
  const bool suits_memset = period <= 4 && period != 3 && reference_.address % period == 0;
  if ((state.recorder != nullptr || !suits_memset) &&
      fill_by_kernel(state, *this, element, element_size, period))
    return;
  if (suits_memset) return enqueue(state, {owner_.get()}, memset_action(*this, element, period));

  // An element of any other size goes in once, and is then doubled.
  const std::size_t count = bytes_ / element_size;
  part(0, 1, element_size).write(element, 1, element_size, state.queue());
  for (std::size_t filled = 1; filled < count; filled *= 2) {
    const std::size_t more = std::min(filled, count - filled);
    part(filled, more, element_size).copy_from(part(0, more, element_size), element_size, state.queue());
  }
}

}  // namespace ptxbind::detail
