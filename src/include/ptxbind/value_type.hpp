#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

// CUDA's own, which a program may or may not define.
struct __half2;
struct __nv_bfloat162;

namespace ptxbind {

/// A type as far as a check at run time can know it. Generated tables store the kinds by number.
struct ValueType {
  /// The sort of value, whatever its size.
  enum class Kind : std::uint8_t {
    untyped = 0,  ///< `void` behind a pointer, or PTX bytes: anything of the right size
    boolean = 1,
    signed_integer = 2,  ///< enums count as their underlying type
    unsigned_integer = 3,
    integer = 4,  ///< of unknown sign, as in bare PTX; if it has 8 bytes it may also be a pointer
    floating = 5,
    pointer = 6,
    record = 7,  ///< a struct, union, vector or other value that is passed as its bytes
  };

  Kind kind = Kind::untyped;  ///< its sort
  bool is_const = false;      ///< said of what a pointer points to
  std::uint32_t size = 0;     ///< in bytes

  constexpr bool operator==(const ValueType&) const = default;
};

template <class T>
class DevicePointer;

namespace detail {

/// Whether copying its bytes copies a value. CUDA's pairs have copy constructors that do just that.
template <class T>
inline constexpr bool is_plain_data =
    std::is_trivially_copyable_v<T> || std::is_same_v<T, ::__half2> || std::is_same_v<T, ::__nv_bfloat162>;

template <class T>
inline constexpr bool is_device_pointer = false;
template <class T>
inline constexpr bool is_device_pointer<DevicePointer<T>> = true;

template <class T>
constexpr ValueType::Kind kind_of() {
  using Kind = ValueType::Kind;
  if constexpr (std::is_enum_v<T>) {
    return kind_of<std::underlying_type_t<T>>();
  } else if constexpr (std::is_same_v<T, bool>) {
    return Kind::boolean;
  } else if constexpr (std::is_integral_v<T> && sizeof(T) <= 8) {  // NOLINT(bugprone-sizeof-expression)
    return std::is_signed_v<T> ? Kind::signed_integer : Kind::unsigned_integer;
  } else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
    return Kind::floating;
  } else if constexpr (std::is_pointer_v<T> || is_device_pointer<T>) {
    return Kind::pointer;
  } else {
    return Kind::record;
  }
}

/// An array counts as its element; `void`, a function and an incomplete type are untyped.
template <class T>
constexpr ValueType value_type_of() {
  using Element = std::remove_cv_t<std::remove_all_extents_t<T>>;
  if constexpr (std::is_object_v<Element> && requires { sizeof(Element); }) {
    return {kind_of<Element>(), std::is_const_v<T>, sizeof(Element)};  // NOLINT(bugprone-sizeof-expression)
  } else {
    return {ValueType::Kind::untyped, std::is_const_v<T>, 0};
  }
}

/// Whether memory that holds `Host` values may be given to a kernel that names them `Device`. Both are
/// unqualified. Specialised for types that have two spellings.
template <class Host, class Device>
struct SameOnDevice : std::is_same<Host, Device> {};

/// `long` and `long long`, or `char` and `signed char`.
template <class Host, class Device>
  requires(std::is_integral_v<Host> && std::is_integral_v<Device>)
struct SameOnDevice<Host, Device> : std::bool_constant<value_type_of<Host>() == value_type_of<Device>()> {};

/// A flat buffer for `float rows[][4]`.
template <class Host, class Device, std::size_t N>
  requires(!std::is_array_v<Host>)
struct SameOnDevice<Host, Device[N]> : SameOnDevice<Host, Device> {};

template <class Host, class Device>
concept KeepsConst = std::is_const_v<Device> || !std::is_const_v<Host>;

/// Whether a `Host*` may become a `Device*`.
template <class Host, class Device>
concept PointsTo =
    KeepsConst<Host, Device> &&
    (std::is_void_v<Device> || SameOnDevice<std::remove_cv_t<Host>, std::remove_cv_t<Device>>::value);

/// A table of pointers for `float** rows`.
template <class Host, class Device>
struct SameOnDevice<DevicePointer<Host>, Device*> : std::bool_constant<PointsTo<Host, Device>> {};
template <class Host, class Device>
struct SameOnDevice<DevicePointer<Host>, DevicePointer<Device>> : std::bool_constant<PointsTo<Host, Device>> {
};
template <class Host, class Device>
struct SameOnDevice<Host*, DevicePointer<Device>> : std::bool_constant<PointsTo<Host, Device>> {};

}  // namespace detail
}  // namespace ptxbind
