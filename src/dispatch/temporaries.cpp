#include "dispatch/temporaries.hpp"

#include <algorithm>
#include <bit>

namespace ptxbind::detail {
namespace {

// What stays between submits. The rest goes through the pool.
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

std::size_t most_bytes_to_keep(const Context& context) {
  std::size_t total = 0;
  driver::api().cuDeviceTotalMem(&total, context.device().ordinal);
  return total / device_bytes_for_each_kept;
}

}  // namespace

Temporaries::Temporaries(std::shared_ptr<StreamState> stream)
    : stream_(std::move(stream)),
      most_bytes_(most_bytes_to_keep(stream_->context())),
      pool_(*stream_, most_bytes_) {}

bool Temporaries::may_keep(const Allocation& block) const {
  if (block.kind() != MemoryKind::device || block.is_exposed() || block.shadow() != nullptr ||
      &stream_->context() != &block.context())
    return false;
  const StreamSet hidden = stream_->activity().hidden_users(stream_->bit());
  if ((hidden & (~default_if_ordered_with(*stream_) | stream_->activity().noting.get())) != 0) return false;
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
  const bool must_trim = pool_.is_available() && notes == nullptr &&
                         (bytes > most_idle_bytes || kept_.size() >= most_idle_blocks);
  if (is_too_much || (must_trim && !block->is_pooled())) return prefer_pool(block->capacity());
  if (notes != nullptr) notes->mark_dropped(*block);
  block->drop();
  kept_bytes_ = bytes;
  kept_.push_back({std::move(block), submits_, notes != nullptr});
  if (must_trim) give_to_pool(std::prev(kept_.end()));
}

/// Buffers of about this size come from the pool for a while.
void Temporaries::prefer_pool(std::size_t bytes) {
  std::fill_n(&pooled_until_[std::bit_width(bytes / 2)], 3, submits_ + most_idle_submits);
}

/// False if it stays.
bool Temporaries::give_to_pool(std::vector<Kept>::iterator kept) {
  if (!pool_.give(*kept->block)) return false;
  const Block block = remove(kept);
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
    block = pool_.take(has_grown ? with_room_to_grow(bytes) : bytes);
    if (block) pool_used_in_ = submits_;
  }
  if (block) block->reuse(bytes, *stream_);
  return block;
}

void Temporaries::trim() {
  for (Kept& kept : kept_) kept.may_be_noted = false;
  while (!kept_.empty()) {
    const bool is_too_much =
        pool_.is_available() && (kept_bytes_ > most_idle_bytes || kept_.size() > most_idle_blocks);
    if (!is_too_much && submits_ - kept_.front().dropped_in <= most_idle_submits) break;
    if (give_to_pool(kept_.begin())) continue;
    // The driver would free other memory in a stream's order too, but only at one of its own waits, which a
    // program that polls never makes. So this waits once, and the next such buffer is the pool's.
    const Block block = remove(kept_.begin());
    if (is_too_much) prefer_pool(block->capacity());
  }
  if (pool_.holds_memory() && submits_ - pool_used_in_ > most_idle_submits) pool_.give_back();
}

void Temporaries::release() {
  stream_->pending().flush(OnFailure::keep);
  std::vector<Block> unused;
  auto lock = stream_->pending().lock();
  while (!kept_.empty() && !kept_.front().may_be_noted) unused.push_back(remove(kept_.begin()));
  lock.unlock();
  unused.clear();
  pool_.give_back();
}

}  // namespace ptxbind::detail
