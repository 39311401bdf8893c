// Typed device memory: Buffer owns it, and a Slice is part of one.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <initializer_list>
#include <span>
#include <type_traits>
#include <vector>

#include <ptxbind/count.hpp>
#include <ptxbind/memory.hpp>
#include <ptxbind/queue.hpp>
#include <ptxbind/value_type.hpp>

namespace ptxbind {

template <class T>
class Slice;

namespace detail {

template <class Range, class T>
concept HostRangeOf = std::is_constructible_v<std::span<const T>, const Range&>;

/// Elements that are about to be overwritten. Their type need not have a usable default constructor.
template <class T>
std::vector<T> placeholders(std::size_t size) {
  if constexpr (std::is_trivially_copyable_v<T> && !std::is_trivially_default_constructible_v<T>) {
    const std::vector<std::array<char, sizeof(T)>> zeros(1);
    return std::vector<T>(size, std::bit_cast<T>(zeros.front()));
  } else {
    return std::vector<T>(size);
  }
}

/// A vector that `fill(pointer)` fills. Goes round `std::vector<bool>`, which has no array to write to.
template <class T, class Fill>
std::vector<T> filled_vector(std::size_t size, const Fill& fill) {
  using Element = std::conditional_t<std::is_same_v<T, bool>, unsigned char, T>;
  auto values = placeholders<Element>(size);
  fill(values.data());
  if constexpr (std::is_same_v<T, bool>) {
    return {values.begin(), values.end()};
  } else {
    return values;
  }
}

/// A value whose bytes `fill(pointer)` fills.
template <class T, class Fill>
T filled_value(const Fill& fill) {
  if constexpr (std::is_trivially_copyable_v<T>) {  // It need not have a usable default constructor.
    std::array<char, sizeof(T)> bytes;              // NOLINT(bugprone-sizeof-expression)
    fill(bytes.data());
    return std::bit_cast<T>(bytes);
  } else {
    T value{};
    fill(&value);
    return value;
  }
}

}  // namespace detail

/// A read that has its place in a stream or batch, and is collected later.
template <class T>
class PendingRead {
 public:
  /// Programs get one from `read(queue)`.
  PendingRead(std::shared_ptr<detail::ReadState> state, std::size_t size)
      : state_(std::move(state)), size_(size) {}

  // With no move, none is ever left empty.
  PendingRead(const PendingRead&) = default;
  PendingRead& operator=(const PendingRead&) = default;

  /// The values as they were at that place. Submits the batch if need be, and waits.
  std::vector<T> get() const {
    return detail::filled_vector<T>(
        size_, [&](void* to) { detail::collect(state_.get(), to, 0, size_ * element_size); });
  }

  /// One of them.
  T get(Count index) const {
    if (index >= size_) detail::fail_index(index, size_);
    return detail::filled_value<T>(
        [&](void* to) { detail::collect(state_.get(), to, index * element_size, element_size); });
  }

 private:
  static constexpr std::size_t element_size = sizeof(T);  // NOLINT(bugprone-sizeof-expression)

  std::shared_ptr<detail::ReadState> state_;
  std::size_t size_;
};

namespace detail {  // The reference shows this.

/// What Buffer and Slice can both do without changing the elements.
template <class T>
class Elements {
 public:
  using value_type = std::remove_const_t<T>;  ///< the elements' type, without `const`
  static_assert(is_plain_data<value_type>, "device memory holds trivially copyable types only");

  std::size_t size() const { return memory_.bytes() / element_size; }  ///< the number of elements
  std::size_t size_bytes() const { return memory_.bytes(); }           ///< their size in bytes
  bool empty() const { return memory_.bytes() == 0; }                  ///< whether there are none

  /// Waits for the streams and batches that use the buffer, and copies it.
  std::vector<value_type> to_host() const {
    return filled_vector<value_type>(size(), [&](void* to) { memory_.read(to, size(), element_size); });
  }

  /// The same, into a range of exactly this size.
  void download(std::span<value_type> to) const { memory_.read(to.data(), to.size(), element_size); }

  /// The same for one element.
  value_type get(Count index) const {
    if (index >= size()) fail_index(index, size());
    return filled_value<value_type>(
        [&](void* to) { memory_.part(index, 1, element_size).read(to, 1, element_size); });
  }

  /// Reads after the work queued so far, without waiting for it.
  PendingRead<value_type> read(Queue queue) const { return {memory_.read(queue), size()}; }

 protected:
  /// @cond
  friend struct Internals;

  static constexpr std::size_t element_size = sizeof(T);  // NOLINT(bugprone-sizeof-expression)

  Elements() = default;
  explicit Elements(Memory memory) : memory_(std::move(memory)) {}

  /// Leaves `part` as the only holder if this was. A DevicePointer can then tell that the memory is expiring.
  template <class Part>
  Part hand_on(Part part) {
    if (memory_.holders() == 2) memory_ = {};
    return part;
  }

  Memory memory_;
  /// @endcond
};

/// For the library's own use.
template <class T>
const Memory& memory_of(const Elements<T>& elements) {
  return Internals::memory(elements);
}

}  // namespace detail

/// Part or all of a buffer. Like std::span it is cheap to copy; unlike it, it keeps the memory alive.
template <class T>
class Slice : public detail::Elements<T> {
  using Base = detail::Elements<T>;
  using Base::element_size;
  using Base::memory_;
  using Value = std::remove_const_t<T>;
  static constexpr bool writable = !std::is_const_v<T>;

 public:
  Slice() = default;  ///< an empty slice

  /// Programs get one from a Buffer.
  explicit Slice(detail::Memory memory) : Base(std::move(memory)) {}

  /// Adds `const`.
  template <class U>
    requires(!writable && std::is_same_v<U, Value>)
  Slice(const Slice<U>& other) : Base(detail::memory_of(other)) {}

  /// `count` elements from `offset` on. Throws if they reach past the end.
  Slice subspan(Count offset, Count count) const& { return Slice(memory_.part(offset, count, element_size)); }

  /// All elements from `offset` on.
  Slice subspan(Count offset) const& {
    return subspan(offset, offset < this->size() ? this->size() - offset : 0);
  }

  /// The same bytes as elements of another type. Throws unless size and alignment suit it.
  template <class U>
  auto as() const& {
    memory_.check_elements(sizeof(U), alignof(U));
    return Slice<std::conditional_t<writable, U, const U>>(memory_);
  }

  /// @{
  /// The same of a temporary. If nothing else holds its memory, it hands that on to the result.
  Slice subspan(Count offset, Count count) && { return this->hand_on(subspan(offset, count)); }
  Slice subspan(Count offset) && { return this->hand_on(subspan(offset)); }
  template <class U>
  auto as() && {
    return this->hand_on(as<U>());
  }
  /// @}

  /// The device address, for another library. From now on, reading the buffer waits for every stream we know.
  T* data() const {
    detail::expose(memory_.reference(), /*may_move=*/true);
    return reinterpret_cast<T*>(memory_.reference().address);
  }

  /// Pinned or managed elements in place, after waiting for the work that uses them.
  std::span<T> host_span() const { return {static_cast<T*>(memory_.host_address()), this->size()}; }

  /// Waits for the work that uses the buffer, and replaces the elements with as many from the host.
  void upload(std::span<const Value> from) const
    requires writable
  {
    memory_.write(from.data(), from.size(), element_size);
  }

  /// Queues the upload. The host's elements are copied before this returns.
  void upload(std::span<const Value> from, Queue queue) const
    requires writable
  {
    memory_.write(from.data(), from.size(), element_size, queue);
  }

  /// Queues a copy from as many elements, which must not overlap these.
  void copy_from(const Slice<const Value>& from, Queue queue = {}) const
    requires writable
  {
    memory_.copy_from(detail::memory_of(from), element_size, queue);
  }

  /// Queues setting every element to `value`.
  void fill(const Value& value, Queue queue = {}) const
    requires writable
  {
    memory_.fill(&value, element_size, queue);
  }
};

/// Owns memory on the current device. A new buffer is ready for every stream; its memory is not used again
/// before its users have ended. The members that change elements are those of Slice.
template <class T>
class Buffer : public detail::Elements<T> {
  static_assert(!std::is_const_v<T>, "use a const Buffer<T> or a Slice<const T>");
  using Base = detail::Elements<T>;
  using Base::element_size;
  using Base::memory_;
  using Contents = detail::Contents;
  using Kind = detail::MemoryKind;

 public:
  Buffer() = default;  ///< an empty buffer, which needs no device
  Buffer(Buffer&&) noexcept = default;
  Buffer& operator=(Buffer&&) noexcept = default;

  /// `count` zeros.
  explicit Buffer(Count count) : Buffer(count, Kind::device, Contents::zeros) {}

  /// A copy of a contiguous range on the host.
  template <detail::HostRangeOf<T> Range>
  explicit Buffer(const Range& values)
      : Buffer(std::span<const T>(values).size(), Kind::device, Contents::uploaded) {
    memory_.initialize(std::span<const T>(values).data());
  }

  /// A copy of the values. As with std::vector, `Buffer<int>{5}` has one element.
  Buffer(std::initializer_list<T> values) : Buffer(std::span<const T>(values)) {}

  /// `count` elements that may hold anything.
  static Buffer uninitialized(Count count) { return Buffer(count, Kind::device, Contents::anything); }

  /// Zeros in page-locked host memory.
  static Buffer pinned(Count count) { return Buffer(count, Kind::pinned, Contents::zeros); }

  /// Zeros in memory that migrates on demand.
  static Buffer managed(Count count) { return Buffer(count, Kind::managed, Contents::zeros); }

  /// @{
  /// All of it, as a Slice.
  Slice<T> slice() & { return Slice<T>(memory_); }
  Slice<T> slice() && { return this->hand_on(slice()); }
  Slice<const T> slice() const& { return Slice<const T>(memory_); }
  operator Slice<T>() { return slice(); }
  operator Slice<const T>() const { return Slice<const T>(memory_); }
  /// @}

  /// @{
  /// As for Slice.
  Slice<T> subspan(Count offset, Count count) & { return slice().subspan(offset, count); }
  Slice<T> subspan(Count offset, Count count) && { return this->hand_on(subspan(offset, count)); }
  Slice<const T> subspan(Count offset, Count count) const& { return slice().subspan(offset, count); }
  Slice<T> subspan(Count offset) & { return slice().subspan(offset); }
  Slice<T> subspan(Count offset) && { return this->hand_on(subspan(offset)); }
  Slice<const T> subspan(Count offset) const& { return slice().subspan(offset); }

  T* data() { return slice().data(); }
  const T* data() const { return slice().data(); }
  std::span<T> host_span() { return slice().host_span(); }
  std::span<const T> host_span() const { return slice().host_span(); }

  void upload(std::span<const T> from) { slice().upload(from); }
  void upload(std::span<const T> from, Queue queue) { slice().upload(from, queue); }
  void copy_from(const Slice<const T>& from, Queue queue = {}) {
    memory_.copy_from(detail::memory_of(from), element_size, queue);
  }
  void fill(const T& value, Queue queue = {}) { memory_.fill(&value, element_size, queue); }
  /// @}

 private:
  Buffer(std::size_t count, Kind kind, Contents contents)
      : Base(detail::Memory(count, element_size, kind, contents)) {}
};

/// The elements' type is that of the range.
template <class Range>
Buffer(const Range& values) -> Buffer<std::remove_cvref_t<decltype(*std::data(values))>>;

}  // namespace ptxbind
