#include "dispatch/temporaries.hpp"

#include <algorithm>
#include <bit>
#include <mutex>

#include "dispatch/capture_lock.hpp"

namespace ptxbind::detail {
namespace {

using driver::api;

// What stays between submits. The rest goes through the driver's pool, which takes 0.7 us for each buffer but
// gives way to other libraries' allocations.
constexpr std::size_t most_idle_bytes = std::size_t{64} << 20;
constexpr std::size_t most_idle_blocks = 128;
constexpr std::uint64_t most_idle_submits = 64;

// What one submit's notes may hold on to.
constexpr std::size_t device_bytes_for_each_kept = 8;
constexpr std::size_t most_kept_blocks = 512;

// So that a size which changes at each step keeps its block, a block serves sizes up to a quarter smaller,
// and one that has been outgrown is replaced with room to spare.
bool suits_block(std::size_t bytes, std::size_t capacity) {
  return bytes <= capacity && capacity - bytes <= bytes / 4;
}
std::size_t with_room_to_grow(std::size_t bytes) { return bytes + bytes / 8; }

/// A context's Temporaries.
class TemporaryStores {
 public:
  static constexpr ContextPart slot = ContextPart::temporaries;
  explicit TemporaryStores(Context& /*home*/) {}

  /// The first from `position` on that `accepts`, which moves `position` past it; null after the last.
  template <class Accepts>
  std::shared_ptr<Temporaries> find(std::size_t& position, const Accepts& accepts) {
    const std::lock_guard lock(mutex_);
    while (position < stores_.size()) {
      const Entry& entry = stores_[position++];
      if (entry.address == nullptr || !accepts(*entry.address)) continue;
      if (auto store = entry.store.lock()) return store;
    }
    return nullptr;
  }

  void add(const std::shared_ptr<Temporaries>& store) {
    const std::lock_guard lock(mutex_);
    std::erase_if(stores_, [](const Entry& entry) { return entry.address == nullptr; });
    stores_.push_back({store.get(), store});
  }

  void remove(const Temporaries& store) {
    const std::lock_guard lock(mutex_);
    std::ranges::find(stores_, &store, &Entry::address)->address = nullptr;
  }

 private:
  struct Entry {
    const Temporaries* address;
    std::weak_ptr<Temporaries> store;
  };

  std::mutex mutex_;
  std::vector<Entry> stores_;
};

TemporaryStores& stores_of(const Context& context) { return context.home().part<TemporaryStores>(); }

void keep_or_free(Allocation* unused) {
  Temporaries::Block block(unused);
  if (driver::is_off_limits() || PendingWork::is_within_submit()) return;
  const StreamSet users = block->known_users() & all_streams;
  std::size_t position = 0;
  const auto is_sole_user = [&](const Temporaries& store) { return store.stream().bit() == users; };
  if (const auto store = stores_of(block->context()).find(position, is_sole_user)) store->keep(block);
}

}  // namespace

std::shared_ptr<Allocation> allocate(Context& home, std::size_t bytes, MemoryKind kind) {
  try {
    return {new Allocation(home, bytes, kind), keep_or_free};
  } catch (const Error& error) {
    if (error.status() != static_cast<int>(cuda::Status::out_of_memory) || CallCapture::is_active()) throw;
    std::size_t position = 0;
    while (const auto store = stores_of(home).find(position, [](const Temporaries&) { return true; }))
      store->release();
    if (!Shadow::release_all(home) && position == 0) throw;
  }
  return {new Allocation(home, bytes, kind), keep_or_free};
}

std::shared_ptr<Allocation> reuse_or_allocate(Context& home, std::size_t bytes) {
  std::size_t position = 0;
  while (const auto store = stores_of(home).find(position, std::mem_fn(&Temporaries::serves_this_thread))) {
    if (Temporaries::Block block = store->take(bytes)) return {block.release(), keep_or_free};
  }
  return allocate(home, bytes, MemoryKind::device);
}

std::shared_ptr<Temporaries> Temporaries::of(const StreamState& stream) {
  // Two for one stream would each miss the other's submits.
  static std::mutex making;
  const std::lock_guard lock(making);
  TemporaryStores& stores = stores_of(stream.context());
  std::size_t position = 0;
  if (auto known =
          stores.find(position, [&](const Temporaries& store) { return &store.stream() == &stream; }))
    return known;
  // Not the program's reference, which would keep a borrowed handle in use.
  const Streams candidates = StreamRegistry::of(stream.context()).in(stream.bit());
  auto made =
      std::make_shared<Temporaries>(*std::ranges::find(candidates, &stream, &Streams::value_type::get));
  stores.add(made);
  return made;
}

Temporaries::Temporaries(std::shared_ptr<StreamState> stream) : stream_(std::move(stream)) {
  const int device = stream_->context().device().ordinal;
  api().cuDeviceTotalMem(&most_bytes_, device);
  most_bytes_ /= device_bytes_for_each_kept;
  // A borrowed stream may be gone before its batch, and a buffer is made or dropped without naming it.
  has_pools_ = (!stream_->is_borrowed() || stream_->is_default()) &&
               device_attribute(device, cuda::device_has_pools) != 0;
}

Temporaries::~Temporaries() {
  stores_of(stream_->context()).remove(*this);
  kept_.clear();
  if (pool_bytes_ > 0) empty_pool(pool_);
  // A pool outlives its context, and the driver keeps it until its last buffer is freed.
  if (pool_ != nullptr && !driver::is_off_limits()) api().cuMemPoolDestroy.attempt(pool_);
}

bool Temporaries::may_keep(const Allocation& block) const {
  if (block.kind() != MemoryKind::device || block.is_exposed() || block.shadow() != nullptr ||
      &stream_->context() != &block.context())
    return false;
  const StreamSet ordered = stream_->is_ordered_with_default() ? default_stream(block.context()).bit() : 0;
  const StreamSet hidden = stream_->activity().hidden_users(stream_->bit(), stream_->is_default());
  if ((hidden & (~ordered | stream_->activity().noting.get())) != 0) return false;
  return StreamRegistry::of(block.context()).has_sole_stream(stream_->bit());
}

void Temporaries::keep(Block& block) {
  if (!may_keep(*block)) return;
  PendingWork& pending = stream_->pending();
  const auto lock = pending.lock();
  Recorder* notes = pending.noting();
  if (notes != nullptr && notes->may_call_with(*block)) return;
  const std::size_t bytes = kept_bytes_ + block->capacity();
  const bool is_too_much = bytes > most_bytes_ || kept_.size() >= most_kept_blocks;
  const bool must_trim =
      has_pools_ && notes == nullptr && (bytes > most_idle_bytes || kept_.size() >= most_idle_blocks);
  if (is_too_much || (must_trim && !block->is_pooled())) return prefer_pool(block->capacity());
  if (notes != nullptr) notes->mark_dropped(*block);
  block->drop();
  kept_bytes_ = bytes;
  dropper_.store(this_thread_number(), std::memory_order_relaxed);
  kept_.push_back({std::move(block), submits_, notes != nullptr});
  if (must_trim) give_to_pool(std::prev(kept_.end()));
}

/// Buffers of about this size come from the pool for a while.
void Temporaries::prefer_pool(std::size_t bytes) {
  dropper_.store(this_thread_number(), std::memory_order_relaxed);
  std::fill_n(&pooled_until_[std::bit_width(bytes) - 1], 3, submits_ + most_idle_submits);
}

/// False if it stays.
bool Temporaries::give_to_pool(std::vector<Kept>::iterator kept) {
  if (!kept->block->is_pooled() || pool_bytes_ + kept->block->capacity() > most_bytes_ ||
      !use_pool([&] { kept->block->free_in_order(*stream_); }))
    return false;
  const Block block = remove(kept);
  pool_bytes_ += block->capacity();
  pool_used_in_ = submits_;
  prefer_pool(block->capacity());
  return true;
}

Temporaries::Block Temporaries::remove(std::vector<Kept>::iterator kept) {
  Block block = std::move(kept->block);
  kept_.erase(kept);
  kept_bytes_ -= block->capacity();
  return block;
}

Temporaries::Block Temporaries::take(std::size_t bytes) {
  if (PendingWork::is_within_submit()) return nullptr;  // Later notes may use what has been dropped.
  const auto lock = stream_->pending().lock();
  // Memory that the notes may name would put the new buffer's work after theirs, so it is the last resort. Of
  // the rest the smallest and lowest is taken, which gives each step the same addresses.
  const auto rank = [](const Kept& kept) {
    return std::pair(kept.block->capacity(), kept.block->range().begin);
  };
  auto idle = kept_.end();
  auto noted = kept_.end();
  std::size_t noted_bytes = 0;
  std::size_t noted_blocks = 0;
  bool has_grown = false;
  for (auto kept = kept_.begin(); kept != kept_.end(); ++kept) {
    const std::size_t capacity = kept->block->capacity();
    if (kept->may_be_noted) {
      noted_bytes += capacity;
      ++noted_blocks;
      if (noted == kept_.end() && suits_block(bytes, capacity)) noted = kept;
    } else if (!suits_block(bytes, capacity)) {
      has_grown = has_grown || suits_block(capacity, bytes);
    } else if (idle == kept_.end() || rank(*kept) < rank(*idle)) {
      idle = kept;
    }
  }
  const bool is_tight = noted_bytes > most_idle_bytes || 2 * noted_blocks >= most_idle_blocks;
  Block block;
  if (const auto chosen = idle == kept_.end() && is_tight ? noted : idle; chosen != kept_.end()) {
    block = remove(chosen);
    block->context().failures().forget(*block);
  } else if (has_grown || pooled_until_[std::bit_width(bytes)] > submits_) {
    block = take_from_pool(has_grown ? with_room_to_grow(bytes) : bytes);
  }
  if (block) block->reuse(bytes, *stream_);
  return block;
}

/// False if `call` could not be made, or failed. The ordinary calls then do its work, and report any fault.
bool Temporaries::use_pool(const std::function<void()>& call) {
  if (!has_pools_) return false;
  try {
    const ContextScope scope(stream_->context());
    const driver::RelaxedCapture relaxed;
    const CapturesHeldOff no_captures = hold_off_captures(stream_->context());
    if (stream_->is_held_by_capture()) return false;
    call();
    return true;
  } catch (const Error&) {
    return false;
  }
}

Temporaries::Block Temporaries::take_from_pool(std::size_t bytes) {
  Block block;
  if (bytes > most_bytes_) return block;
  use_pool([&] {
    if (pool_ == nullptr) {
      const cuda::PoolProperties properties{.device = stream_->context().device().ordinal};
      api().cuMemPoolCreate(&pool_, &properties);
      std::uint64_t kept_at_waits = most_bytes_;
      api().cuMemPoolSetAttribute(pool_, cuda::pool_release_threshold, &kept_at_waits);
    }
    block = std::make_unique<Allocation>(stream_->context(), bytes, pool_, *stream_);
    pool_bytes_ -= std::min(pool_bytes_, bytes);
    pool_used_in_ = submits_;
  });
  return block;
}

void Temporaries::trim() {
  for (Kept& kept : kept_) kept.may_be_noted = false;
  while (!kept_.empty()) {
    const bool is_too_much = has_pools_ && (kept_bytes_ > most_idle_bytes || kept_.size() > most_idle_blocks);
    if (!is_too_much && submits_ - kept_.front().dropped_in <= most_idle_submits) break;
    if (give_to_pool(kept_.begin())) continue;
    // The driver would free other memory in a stream's order too, but only at one of its own waits, which a
    // program that polls never makes. So this waits once, and the next such buffer is the pool's.
    const Block block = remove(kept_.begin());
    if (is_too_much) prefer_pool(block->capacity());
  }
  if (pool_bytes_ > 0 && submits_ - pool_used_in_ > most_idle_submits) {
    pool_bytes_ = 0;
    empty_pool(pool_);
  }
}

void Temporaries::empty_pool(cuda::Pool pool) const {
  stream_->context().clean_up([&] {
    wait_to_free(stream_->context(), {.users = stream_->bit()});  // That completes the frees in its order.
    api().cuMemPoolTrimTo(pool, 0);
  });
}

void Temporaries::release() {
  stream_->pending().flush(OnFailure::keep);
  std::vector<Block> unused;
  auto lock = stream_->pending().lock();
  while (!kept_.empty() && !kept_.front().may_be_noted) unused.push_back(remove(kept_.begin()));
  const cuda::Pool pool = pool_;
  pool_bytes_ = 0;
  lock.unlock();
  unused.clear();
  if (pool != nullptr) empty_pool(pool);
}

}  // namespace ptxbind::detail
