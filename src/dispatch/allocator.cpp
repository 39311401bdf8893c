#include "dispatch/allocator.hpp"

#include <algorithm>
#include <mutex>

#include "dispatch/capture_lock.hpp"
#include "dispatch/stream_forecast.hpp"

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

  /// Null unless `bit` is that of one stream, which has a batch.
  std::shared_ptr<Temporaries> of_stream(StreamSet bit) {
    std::size_t position = 0;
    return find(position, [&](const Temporaries& store) { return store.stream().bit() == bit; });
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

  StreamForecast forecast;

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
  if (const auto store = stores_of(block->context()).of_stream(block->known_users() & all_streams))
    store->keep(block);
}

Temporaries::Block allocate_block(Context& home, std::size_t bytes, MemoryKind kind) {
  try {
    return std::make_unique<Allocation>(home, bytes, kind);
  } catch (const Error& error) {
    if (error.status() != static_cast<int>(cuda::Status::out_of_memory) || CallCapture::is_active()) throw;
    std::size_t position = 0;
    while (const auto store = stores_of(home).find(position, [](const Temporaries&) { return true; }))
      store->release();
    if (!Shadow::release_all(home) && position == 0) throw;
  }
  return std::make_unique<Allocation>(home, bytes, kind);
}

}  // namespace

std::shared_ptr<Allocation> allocate(Context& home, std::size_t bytes, MemoryKind kind) {
  return {allocate_block(home, bytes, kind).release(), keep_or_free};
}

std::shared_ptr<Allocation> reuse_or_allocate(Context& home, std::size_t bytes) {
  TemporaryStores& stores = stores_of(home);
  const StreamForecast::Place place = StreamForecast::next_place();
  const auto store = stores.of_stream(stores.forecast.user_at(place));
  Temporaries::Block block = store ? store->take(bytes) : nullptr;
  const StreamSet earlier_user = block ? store->stream().bit() : 0;
  if (!block) block = allocate_block(home, bytes, MemoryKind::device);
  return {block.release(), [&stores, place, earlier_user](Allocation* unused) {
            const StreamSet users = unused->possible_users() & all_streams;
            stores.forecast.learn(place, users == earlier_user ? users : users & ~earlier_user);
            keep_or_free(unused);
          }};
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
