#include "dispatch/context_memory.hpp"

#include <algorithm>
#include <bit>

namespace ptxbind::detail {
namespace {

// Pinning memory takes hundreds of microseconds, so small blocks are kept.
constexpr std::size_t smallest_landing = 4096;
constexpr std::size_t largest_kept_landing = std::size_t{4} << 20;
constexpr std::size_t most_kept_landings = 16;

}  // namespace

void ContextMemory::remember_exposed(const AddressRange& range, Exposure exposure) {
  const std::lock_guard lock(mutex_);
  Exposed& known = exposed_[range.begin];
  known = {range.end, std::max(known.exposure, exposure)};
}

void ContextMemory::forget_exposed(const AddressRange& range) {
  const std::lock_guard lock(mutex_);
  exposed_.erase(range.begin);
}

std::optional<AddressRange> ContextMemory::find_exposed(std::uint64_t address) {
  const std::lock_guard lock(mutex_);
  auto entry = exposed_.upper_bound(address);
  if (entry == exposed_.begin() || address >= (--entry)->second.end) return {};
  AddressRange range{entry->first, entry->second.end};
  if (entry != exposed_.begin() && (--entry)->second.end == address &&
      entry->second.exposure == Exposure::to_the_end) {
    range.begin = entry->first;
  }
  return range;
}

Memory ContextMemory::new_scratch(std::size_t bytes) {
  const ContextScope scope(context_);
  const driver::RelaxedCapture relaxed;
  Memory block(bytes, 1, MemoryKind::device);
  block.initialize(nullptr);
  return block;
}

Memory ContextMemory::lend_to_capture(const StreamState& stream, std::size_t bytes) {
  int status = 0;
  cuda::Graph graph = nullptr;
  driver::api().cuStreamGetCaptureInfo(stream.native(), &status, nullptr, &graph, nullptr, nullptr);
  const std::lock_guard lock(mutex_);
  const auto idle = std::ranges::find_if(
      graph_scratch_, [&](const GraphScratch& kept) { return !kept.is_lent && kept.block.bytes() >= bytes; });
  GraphScratch& loan = idle != graph_scratch_.end() ? *idle : graph_scratch_.emplace_back();
  if (loan.block.bytes() == 0) loan.block = new_scratch(bytes);
  cuda::UserObject ticket = nullptr;
  const auto give_back = [](void* lent) { static_cast<GraphScratch*>(lent)->is_lent = false; };
  driver::api().cuUserObjectCreate(&ticket, &loan, give_back, 1, cuda::user_object_no_sync);
  loan.is_lent = true;
  driver::api().cuGraphRetainUserObject(graph, ticket, 1, cuda::user_object_move);
  return loan.block;
}

Memory ContextMemory::scratch(const StreamState& stream, std::size_t bytes) {
  if (stream.bit() != legacy_bit && driver::is_capturing(stream.native()))
    return lend_to_capture(stream, bytes);
  const ScratchKey key{stream.native(),
                       stream.is_per_thread() ? std::this_thread::get_id() : std::thread::id{}};
  std::unique_lock lock(mutex_);
  if (const auto& blocks = scratch_[key]; !blocks.empty() && blocks.back().bytes() >= bytes)
    return blocks.back();
  lock.unlock();
  Memory block = new_scratch(bytes);
  lock.lock();
  return scratch_[key].emplace_back(std::move(block));
}

void ContextMemory::drop_scratch(const StreamState& stream) {
  std::unique_lock lock(mutex_);
  const auto blocks = scratch_.extract({stream.native(), {}});
  lock.unlock();  // Freeing waits.
}

Landing ContextMemory::take_landing(std::size_t bytes) {
  const std::size_t capacity =
      bytes > largest_kept_landing ? bytes : std::bit_ceil(std::max(bytes, smallest_landing));
  {
    const std::lock_guard lock(mutex_);
    if (const auto kept = std::ranges::find(landings_, capacity, &Landing::capacity);
        kept != landings_.end()) {
      Landing landing = std::move(*kept);
      landings_.erase(kept);
      return landing;
    }
  }
  OwnedHostMemory memory = OwnedHostMemory::create(context_, driver::api().cuMemHostAlloc, capacity, 0U);
  OwnedEvent arrived = create_event(context_);
  return {std::move(memory), capacity, std::move(arrived)};
}

void ContextMemory::return_landing(Landing landing) {
  const std::lock_guard lock(mutex_);
  if (landing.capacity <= largest_kept_landing && landings_.size() < most_kept_landings) {
    landings_.push_back(std::move(landing));
  }
}

}  // namespace ptxbind::detail
