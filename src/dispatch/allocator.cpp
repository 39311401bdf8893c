#include "dispatch/allocator.hpp"

#include <algorithm>
#include <mutex>

#include "dispatch/capture_lock.hpp"

namespace ptxbind::detail {
namespace {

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
    if (const auto entry = std::ranges::find(stores_, &store, &Entry::address); entry != stores_.end())
      entry->address = nullptr;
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
  if (const auto store = stores_of(block->context()).find(position, is_sole_user)) return store->keep(block);
  // The thread has moved on to another stream, whose buffers should not go on coming from this one's pool.
  const auto was_user = [&](const Temporaries& store) {
    return block->is_pooled() && (store.stream().bit() & users) != 0;
  };
  for (position = 0; const auto store = stores_of(block->context()).find(position, was_user);)
    store->stop_serving();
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

std::shared_ptr<Temporaries> temporaries_of(const StreamState& stream) {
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
  const auto unlist_and_delete = [&stores](Temporaries* store) {
    stores.remove(*store);
    delete store;
  };
  std::shared_ptr<Temporaries> made(
      new Temporaries(*std::ranges::find(candidates, &stream, &Streams::value_type::get)), unlist_and_delete);
  stores.add(made);
  return made;
}

}  // namespace ptxbind::detail
