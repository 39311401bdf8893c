// Working memory for the bundled kernels, a block for each stream.
#include <algorithm>
#include <atomic>
#include <deque>
#include <map>
#include <thread>
#include <utility>
#include <vector>

#include <ptxbind/memory.hpp>

#include "dispatch/allocation.hpp"

namespace ptxbind::detail {
namespace {

using driver::api;

class Scratch {
 public:
  static constexpr ContextPart slot = ContextPart::scratch;
  explicit Scratch(Context& context) : context_(context) {}

  Memory take(StreamState& stream, std::size_t bytes) {
    if (!stream.is_default() && driver::is_capturing(stream.native())) return lend_to_capture(stream, bytes);
    const Key key{stream.native(), stream.is_per_thread() ? std::this_thread::get_id() : std::thread::id{}};
    if (stream.is_per_thread() && is_left_by_earlier_thread(key)) drop(key);
    std::unique_lock lock(mutex_);
    if (const auto& blocks = blocks_[key]; !blocks.empty() && blocks.back().bytes() >= bytes)
      return blocks.back();
    lock.unlock();
    if (!stream.is_borrowed()) stream.on_destruction([this, key] { drop(key); });
    Memory block = allocate(bytes);
    lock.lock();
    return blocks_[key].emplace_back(std::move(block));
  }

 private:
  using Key = std::pair<cuda::Stream, std::thread::id>;

  /// A block on loan to a graph that the program captured, which may outlive its stream or run on another.
  struct Loan {
    Memory block;
    std::atomic<bool> is_lent{false};
  };

  Memory allocate(std::size_t bytes) {
    const ContextScope scope(context_);
    Memory block(bytes, 1, MemoryKind::device, Contents::zeros);
    block.reference().owner->settle();  // It may be for a capture, or for another stream than a temporary's.
    return block;
  }

  Memory lend_to_capture(const StreamState& stream, std::size_t bytes) {
    int status = 0;
    cuda::Graph graph = nullptr;
    api().cuStreamGetCaptureInfo(stream.native(), &status, nullptr, &graph, nullptr, nullptr);
    const std::lock_guard lock(mutex_);
    const auto idle = std::ranges::find_if(
        loans_, [&](const Loan& kept) { return !kept.is_lent && kept.block.bytes() >= bytes; });
    Loan& loan = idle != loans_.end() ? *idle : loans_.emplace_back();
    if (loan.block.bytes() == 0) loan.block = allocate(bytes);
    cuda::UserObject ticket = nullptr;
    const auto give_back = [](void* lent) { static_cast<Loan*>(lent)->is_lent = false; };
    api().cuUserObjectCreate(&ticket, &loan, give_back, 1, cuda::user_object_no_sync);
    loan.is_lent = true;
    api().cuGraphRetainUserObject(graph, ticket, 1, cuda::user_object_move);
    return loan.block;
  }

  /// A new thread may get the id of one that has ended while its stream was still at work.
  bool is_left_by_earlier_thread(const Key& key) {
    const std::lock_guard lock(mutex_);
    return std::exchange(threads_[key.second], this_thread_number()) != this_thread_number();
  }

  void drop(const Key& key) {
    std::unique_lock lock(mutex_);
    const auto blocks = blocks_.extract(key);
    lock.unlock();  // Freeing waits.
  }

  Context& context_;
  std::mutex mutex_;
  std::map<Key, std::vector<Memory>> blocks_;  ///< outgrown blocks stay: noted work may use them
  std::map<std::thread::id, ThreadNumber> threads_;
  std::deque<Loan> loans_;
};

}  // namespace

Memory scratch(Queue queue, std::size_t bytes) {
  StreamState& stream = *resolve(queue).stream;
  return stream.context().part<Scratch>().take(stream, bytes);
}

}  // namespace ptxbind::detail
