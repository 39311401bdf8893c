#include "dispatch/program_memory.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "dispatch/allocation.hpp"

namespace ptxbind::detail {
namespace {

using driver::api;

// Past this many, asking the driver again is quicker than searching.
constexpr std::size_t most_to_search = 128;

/// What the driver says of an address. All is zero for one that it does not know.
struct PointerFacts {
  std::uint64_t begin = 0;
  std::size_t bytes = 0;
  unsigned long long id = 0;
  unsigned memory_type = 0;
  cuda::Context context = nullptr;
  void* pool = nullptr;

  /// One array may span several ranges that the program mapped or registered itself, and two such ranges may
  /// show the same memory. Mapped ranges belong to no context and no pool.
  bool is_whole_array() const {
    return bytes != 0 && memory_type == cuda::memory_device && (context != nullptr || pool != nullptr);
  }
};

PointerFacts ask_driver(std::uint64_t address) {
  PointerFacts facts;
  int attributes[] = {cuda::pointer_range_start, cuda::pointer_range_size, cuda::pointer_buffer_id,
                      cuda::pointer_memory_type, cuda::pointer_context,    cuda::pointer_pool};
  void* values[] = {&facts.begin, &facts.bytes, &facts.id, &facts.memory_type, &facts.context, &facts.pool};
  const cuda::Status status =
      api().cuPointerGetAttributes.attempt(std::size(attributes), attributes, values, address);
  return status == cuda::Status::success ? facts : PointerFacts{};
}

/// The one owner of all such memory in a context.
struct ProgramOwner {
  static constexpr ContextPart slot = ContextPart::program_memory;
  explicit ProgramOwner(Context& home) : allocation(std::make_shared<Allocation>(home)) {}

  std::shared_ptr<Allocation> allocation;
};

}  // namespace

Memory program_memory(const void* address, std::size_t bytes, Queue queue) {
  if (bytes == 0) return {};
  Context& home = resolve(queue).stream->context().home();
  const auto first = reinterpret_cast<std::uint64_t>(address);
  const PointerFacts facts = ask_driver(first);
  if (facts.bytes == 0) fail("{:#x} is not an address in device memory, or has been freed", first);
  if (const std::size_t room = facts.begin + facts.bytes - first; facts.is_whole_array() && bytes > room)
    fail("{} bytes at {:#x} pass the end of its allocation, which is {} bytes on", bytes, first, room);
  if (facts.is_whole_array() && facts.context != nullptr && facts.context != home.handle()) {
    if (const Context& owner = Context::of(facts.context).home();
        owner.device().ordinal != home.device().ordinal) {
      fail("{:#x} belongs to {}, but the stream is on device {}", first, owner.name_beside(home),
           home.device().ordinal);
    }
  }
  return Internals::make<Memory>(home.part<ProgramOwner>().allocation, program_reference(first), bytes);
}

const AddressRange* FoundAllocations::search(std::uint64_t address) {
  auto known =
      std::find_if(found_.end() - static_cast<std::ptrdiff_t>(std::min(found_.size(), most_to_search)),
                   found_.end(), [&](const Found& found) { return found.holds(address); });
  if (known == found_.end()) {
    const PointerFacts facts = ask_driver(address);
    if (!facts.is_whole_array()) return nullptr;
    known = found_.insert(known, {{facts.begin, facts.begin + facts.bytes}, facts.id});
  }
  hints_[hint_for(address)] = known - found_.begin();
  return known->use();
}

void FoundAllocations::check_not_freed() const {
  for (const Found& found : found_) {
    if (!found.is_in_use) continue;
    unsigned long long id = 0;
    const cuda::Status status =
        api().cuPointerGetAttribute.attempt(&id, cuda::pointer_buffer_id, found.range.begin);
    if (status == cuda::Status::success ? id != found.id : status == cuda::Status::invalid_value) {
      fail("the memory at {:#x} was freed while a batch had noted work with it; submit before freeing",
           found.range.begin);
    }
  }
}

}  // namespace ptxbind::detail
