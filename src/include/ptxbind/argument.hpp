// A value on its way to a kernel parameter.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <ptxbind/count.hpp>
#include <ptxbind/pointer.hpp>
#include <ptxbind/texture.hpp>
#include <ptxbind/value_type.hpp>

namespace ptxbind {

template <Integer T>
class Int;

/// A `float`, `double` or `bool` parameter of a generated wrapper. It takes what C++ converts, but for
/// pointers. A plain `float` would silently win over another header's overload for `int`,
/// whose Int is a class.
template <class T>
class Number {
 public:
  /// Converts the value as C++ does.
  template <class Source>
    requires(std::is_convertible_v<const Source&, T> && !std::is_pointer_v<std::decay_t<Source>>)
  constexpr Number(const Source& value) : value_(static_cast<T>(value)) {}

  constexpr T value() const { return value_; }  ///< the converted value

 private:
  T value_;
};

namespace detail {

/// Structs, unions, vectors and 128-bit integers. A bare pointer or array is none of them.
template <class T>
concept Record = std::is_trivially_copyable_v<T> && !std::is_array_v<T> && !std::is_null_pointer_v<T> &&
                 !std::is_same_v<T, Count> && kind_of<T>() == ValueType::Kind::record;

template <class T>
concept IntegerLike =
    Integer<T> || std::is_same_v<T, Count> || (std::is_enum_v<T> && std::is_convertible_v<T, int>);

}  // namespace detail

/// Any argument with its type, which the launch checks against the parameter.
/// One made from a struct refers to it, so the struct must outlive the launch call.
struct Argument {
  ValueType type{};               ///< the value's own type
  ValueType element{};            ///< of a pointer
  detail::Reference reference{};  ///< of a pointer; for a number, `address` holds its bits, sign-extended
  const void* bytes = nullptr;    ///< of a record

  /// @{
  /// From a number, an enumerator, a struct, a texture, or anything that a pointer parameter takes.
  template <class T>
    requires(std::is_integral_v<T> || std::is_enum_v<T>) && (sizeof(T) <= 8)
  constexpr Argument(T value)
      : type(detail::value_type_of<T>()),
        reference{static_cast<std::uint64_t>(value)} {}  // NOLINT: keeps the sign

  template <class T>
    requires(detail::kind_of<T>() == ValueType::Kind::floating)
  constexpr Argument(T value)
      : type(detail::value_type_of<T>()),
        reference{std::bit_cast<std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>(value)} {}

  template <detail::Record T>
  constexpr Argument(const T& value) : type(detail::value_type_of<T>()), bytes(&value) {}

  template <class T>
  constexpr Argument(const Int<T>& value) : type(value.type_), reference{value.bits_} {}

  template <class T>
  constexpr Argument(const Number<T>& number) : Argument(number.value()) {}

  constexpr Argument(Count count) : Argument(static_cast<std::uint64_t>(count)) {}
  Argument(const Texture& texture) : Argument(texture.handle()) {}

  template <class T>
  constexpr Argument(const Ptr<T>& pointer)
      : type(detail::value_type_of<void*>()),
        element(detail::value_type_of<T>()),
        reference(pointer.reference()) {}

  constexpr Argument(std::nullptr_t) : type(detail::value_type_of<void*>()) {}
  template <class T>
  Argument(Buffer<T>& buffer) : Argument(Ptr<T>(buffer)) {}
  template <class T>
  Argument(Buffer<T>&& buffer) : Argument(Ptr<T>(buffer)) {}
  template <class T>
  Argument(const Buffer<T>& buffer) : Argument(Ptr<const T>(buffer)) {}
  template <class T>
  Argument(const Slice<T>& slice) : Argument(Ptr<T>(slice)) {}
  template <class T>
  Argument(DevicePointer<T> pointer) : Argument(Ptr<T>(pointer)) {}
  /// @}
};

/// An integer parameter of a generated wrapper.
/// It takes any integer, and the launch throws if that does not fit.
template <Integer T>
class Int {
 public:
  /// Keeps the value with its type, for the launch to check.
  template <detail::IntegerLike Source>
  constexpr Int(Source value) : Int(Argument(value), 0) {}

  /// A `bool` is 0 or 1.
  template <class Flag>
    requires std::is_same_v<Flag, bool>
  constexpr Int(Flag value) : Int(value ? 1 : 0) {}

  /// `cudaTextureObject_t` is this type to the compiler.
  Int(const Texture& texture)
    requires std::is_same_v<T, unsigned long long>
      : Int(texture.handle()) {}

 private:
  friend struct Argument;
  constexpr Int(const Argument& value, int /*tag*/) : type_(value.type), bits_(value.reference.address) {}

  ValueType type_;
  std::uint64_t bits_;
};

}  // namespace ptxbind
