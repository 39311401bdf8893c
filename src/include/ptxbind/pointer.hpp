// What a kernel's pointer parameters and pointer members accept.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include <ptxbind/buffer.hpp>
#include <ptxbind/value_type.hpp>

namespace ptxbind {

/// A `T*` parameter of a generated wrapper. It takes a Buffer, a Slice, `nullptr`, device_ptr() or
/// device_span(), never a bare pointer, and does not keep the memory alive.
template <class T>
class Ptr {
 public:
  /// A null pointer.
  constexpr Ptr(std::nullptr_t) {}

  /// For the library's own use.
  constexpr explicit Ptr(detail::Reference reference) : reference_(reference) {}

  /// @{
  /// From device memory of a matching type. `const` may be added, but is never dropped.
  template <detail::PointsTo<T> U>
  Ptr(Buffer<U>& buffer) : reference_(detail::memory_of(buffer).reference()) {}

  template <detail::PointsTo<T> U>
  Ptr(Buffer<U>&& buffer) : Ptr(buffer) {}

  template <class U>
    requires detail::PointsTo<const U, T>
  Ptr(const Buffer<U>& buffer) : reference_(detail::memory_of(buffer).reference()) {}

  template <detail::PointsTo<T> U>
  Ptr(const Slice<U>& slice) : reference_(detail::memory_of(slice).reference()) {}

  template <detail::PointsTo<T> U>
  constexpr Ptr(const Ptr<U>& other) : reference_(other.reference()) {}

  template <detail::PointsTo<T> U>
  Ptr(DevicePointer<U> pointer) : reference_{pointer.address()} {}
  /// @}

  /// The address and its owner, for the library.
  constexpr const detail::Reference& reference() const { return reference_; }

 private:
  detail::Reference reference_;
};

/// Device memory that another library owns.
template <class T>
Ptr<T> device_ptr(T* pointer) {
  return Ptr<T>({reinterpret_cast<std::uint64_t>(pointer)});
}

/// The same, with the promise that the kernel stays within `count` elements. Batches reorder on that promise.
template <class T>
Ptr<T> device_span(T* pointer, Count count) {
  const auto address = reinterpret_cast<std::uint64_t>(pointer);
  // A count that would wrap round promises nothing.
  return Ptr<T>({address, nullptr, count < (UINT64_MAX - address) / sizeof(T) ? count * sizeof(T) : 0});
}

/// A `T*` stored in a struct, variable or table that a kernel reads: eight bytes that take what Ptr takes.
/// It does not keep the memory alive, so it takes no temporary Buffer, nor a slice of one.
template <class T>
class DevicePointer {
 public:
  DevicePointer() = default;

  /// From then on the buffer's address counts as given out, so waits for it cover the whole context.
  template <class Source>
    requires(!std::is_same_v<std::remove_cvref_t<Source>, DevicePointer> &&
             std::is_convertible_v<Source, Ptr<T>>)
  DevicePointer(Source&& source) {  // NOLINT(bugprone-forwarding-reference-overload): constrained above
    const Ptr<T> pointer = std::forward<Source>(source);
    detail::expose(pointer.reference(), /*may_move=*/false);
    address_ = pointer.reference().address;
  }

  /// Throws if nothing but this temporary holds the memory.
  template <detail::PointsTo<T> U>
  DevicePointer(Slice<U>&& temporary) : DevicePointer(temporary) {
    if (detail::memory_of(temporary).holders() == 1) detail::fail_expiring_member();
  }

  /// The buffer would be freed at the end of the statement. Give it a name.
  template <class U>
  DevicePointer(Buffer<U>&& temporary) = delete;
  template <class U>
  DevicePointer(const Buffer<U>&& temporary) = delete;

  std::uint64_t address() const { return address_; }  ///< on the device
  bool operator==(const DevicePointer&) const = default;

 private:
  // No initialiser: structs that hold one stay trivial, and so can be packed or in unions.
  std::uint64_t address_;
};

}  // namespace ptxbind
