// What a program of the benchmark is written against. Its step is written once, and runs as plain launches,
// as a captured graph and as a batch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <ptxbind/ptxbind.hpp>

namespace ptxbind::bench {

class Recording;

/// Where a step puts its work: `linear(n).on(step)`.
class Step {
 public:
  Step(const Stream& stream, Batch* batch, bool keeps_temporaries)
      : stream_(stream),
        batch_(batch),
        queue_(batch != nullptr ? Queue(*batch) : Queue(stream)),
        keeps_temporaries_(keeps_temporaries) {}

  operator Queue() const { return queue_; }

  /// Waits for the elements, as they are after the work so far.
  template <class T>
  std::vector<T> read(const Buffer<T>& elements) {
    return read(elements.slice());
  }
  template <class T>
  std::vector<std::remove_const_t<T>> read(const Slice<T>& elements) {
    if (recording_ != nullptr) return record_reads<std::remove_const_t<T>>({elements});
    const auto pending = elements.read(queue_);
    submit();
    return noted(pending.get());
  }

  /// Waits once for two values.
  template <class T>
  std::pair<T, T> read(const Slice<T>& first, const Slice<T>& second) {
    if (recording_ != nullptr) {
      const std::vector<T> values = record_reads<T>({first, second});
      return {values[0], values[1]};
    }
    const auto pending_first = first.read(queue_);
    const auto pending_second = second.read(queue_);
    submit();
    return {noted(pending_first.get())[0], noted(pending_second.get())[0]};
  }

  /// A new buffer, which is freed with its last slice. A captured graph has to keep it instead.
  template <class T>
  Slice<T> temporary(std::size_t count) {
    const std::size_t index = temporaries_++;
    if (!keeps_temporaries_) return Buffer<T>::uninitialized(count);
    if (index == kept_.size()) kept_.emplace_back(Buffer<std::byte>::uninitialized(count * sizeof(T)));
    return kept_[index].as<T>();
  }

  /// Another library's work, as for Batch::call. With no `state`, it keeps its order with all other calls.
  template <class Function>
  void call(std::string_view key, std::initializer_list<BufferUse> reads,
            std::initializer_list<BufferUse> writes, std::initializer_list<std::string_view> state,
            Function function) {
    if (batch_ == nullptr) return function(stream_.native());
    if (state.size() == 0) return batch_->call(key, reads, writes, function);
    batch_->call(key, reads, writes, state, function);
  }

  /// The end of a step and each read do this already.
  void submit() {
    if (batch_ != nullptr) batch_->submit();
  }

 private:
  friend class Runner;

  template <class T>
  std::vector<T> noted(std::vector<T> values) {
    note_read(std::as_bytes(std::span(values)));
    return values;
  }

  template <class T>
  std::vector<T> record_reads(std::initializer_list<Slice<const T>> slices) {
    std::vector<Slice<const std::byte>> bytes;
    for (const Slice<const T>& slice : slices) bytes.push_back(slice.template as<std::byte>());
    const std::span<const std::byte> result = record_byte_reads(bytes);
    std::vector<T> values(result.size() / sizeof(T));
    std::memcpy(values.data(), result.data(), result.size());
    return values;
  }

  void note_read(std::span<const std::byte> bytes);
  std::span<const std::byte> record_byte_reads(const std::vector<Slice<const std::byte>>& slices);

  Stream stream_;
  Batch* batch_;
  Queue queue_;
  Recording* recording_ = nullptr;
  bool keeps_temporaries_;
  std::vector<Slice<std::byte>> kept_;
  std::size_t temporaries_ = 0;  ///< made in this step
  std::size_t reads_ = 0;
  std::uint64_t hash_of_reads_ = 0;
};

/// Its constructor takes a size. It must stay finite for any number of steps.
class Program {
 public:
  virtual ~Program() = default;
  virtual void step(Step& step) = 0;

  /// hash_of() the buffers that hold its results.
  virtual std::uint64_t hash() const = 0;

  /// For a program whose steps do unequal work, whether the next step belongs to the same sweep as the last.
  /// Whole sweeps are timed, and the graph's side gets a graph for each step of one.
  virtual bool is_within_sweep() const { return false; }
};

struct Sizes {
  int tiny = 0;  ///< for the simulator; 0 if it cannot run there
  int small = 0;
  int large = 0;
};

struct ProgramEntry {
  std::string name;
  Sizes sizes;
  std::function<std::unique_ptr<Program>(int size)> make;
  bool counts_in_means = true;
};

std::vector<ProgramEntry>& all_programs();

/// A static object of this type adds a program to the benchmark.
template <class P>
struct Registration {
  Registration(const char* name, Sizes sizes, bool counts_in_means = true) {
    all_programs().push_back(
        {name, sizes, [](int size) { return std::make_unique<P>(size); }, counts_in_means});
  }
};

/// Values spread evenly from `low` up to `high`, which depend only on the arguments.
template <class T>
Buffer<T> noise(std::size_t count, double low, double high, unsigned seed = 0);

/// Throws if an element is not finite, since equal bits would then prove little.
template <class T>
std::uint64_t hash_elements(const Slice<const T>& elements);

template <class... Ranges>
std::uint64_t hash_of(const Ranges&... ranges) {
  std::uint64_t hash = 0;
  ((hash = 31 * hash + hash_elements<typename Ranges::value_type>(ranges)), ...);
  return hash;
}

}  // namespace ptxbind::bench
