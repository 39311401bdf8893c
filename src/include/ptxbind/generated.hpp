// All that generated files use. Users check those in, so nothing here may change its meaning.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>

#include <ptxbind/argument.hpp>
#include <ptxbind/module.hpp>
#include <ptxbind/variable.hpp>
#include <ptxbind/vector_types.hpp>

namespace ptxbind {

namespace detail {

/// A parameter that takes several types, and keeps the one that it was given for the launch to check.
class Flexible {
 public:
  const Argument& argument() const { return argument_; }

 protected:
  explicit Flexible(const Argument& argument) : argument_(argument) {}

 private:
  Argument argument_;
};

template <class T>
struct ParameterFor : std::type_identity<T> {};
template <Integer T>
struct ParameterFor<T> : std::type_identity<Int<T>> {};
template <class T>
struct ParameterFor<T*> : std::type_identity<Ptr<T>> {};

/// What an argument would be in CUDA C++, where device memory is a bare pointer.
template <class T>
struct Native : std::type_identity<T> {};
template <template <class> class Memory, class T>
struct Native<Memory<T>> : std::type_identity<T*> {};
template <template <class> class Memory, class T>
struct Native<const Memory<T>> : Native<Memory<T>> {};
template <class T>
struct Native<const Buffer<T>> : std::type_identity<const T*> {};

template <class First, class Second>
struct Contest {
  static First winner(First);
  static Second winner(Second);
};

template <class Source, class Rival, class T>
concept Prefers =
    std::is_same_v<Rival, decltype(Contest<Rival, T>::winner(
                              std::declval<typename Native<std::remove_reference_t<Source>>::type>()))>;

/// Whether a template argument names the type of an instance. `__half` names ptxbind::half.
template <class Given, class T>
concept Names = std::is_same_v<Given, T> || (std::is_class_v<T> && SameOnDevice<Given, T>::value);

/// Lets a refused kernel's wrapper fail only when it is called.
template <class...>
inline constexpr bool wrapped = false;

/// A member's initial value, from the bytes that it begins with. The rest are zero.
template <class T, std::size_t Size>
constexpr T from_bytes(const char (&start)[Size]) {
  std::array<char, sizeof(T)> bytes{};
  for (std::size_t i = 0; i + 1 < Size; ++i) bytes[i] = start[i];
  return std::bit_cast<T>(bytes);
}

[[gnu::error(
    "a constructor in the CUDA source sets this struct's members, and ptxbind cannot tell to what. Give "
    "every member a value, or take the type from its header with --host-include")]] void
missing_initial_value();

/// The initialiser of a member whose initial value is not known.
/// Code that leaves the member out does not compile.
template <class T>
T must_be_given() {
  missing_initial_value();
  return from_bytes<T>("");
}

/// The first member of a mirror whose source has a constructor. It takes no room, and no value,
/// so braces must name the members after it.
/// Each mirror has a type of its own, since two alike cannot share an address.
template <class Mirror>
struct NameEachMember {
  explicit NameEachMember() = default;

  template <class First, class... Rest>
  constexpr NameEachMember(const First& /*first*/, const Rest&... /*rest*/) {
    static_assert(
        wrapped<First>,
        "in the CUDA source this type, or a member, has a constructor that may read a list otherwise. "
        "Name each member, as in {.x = 1, .y = 2}, or use the source's type with --host-include");
  }
};

template <class Member, class Signature>
inline constexpr bool is_member_type = false;
template <class Member, class Device>
inline constexpr bool is_member_type<Member, void(Device)> =
    SameOnDevice<std::remove_cv_t<std::remove_all_extents_t<Member>>, Device>::value;

/// A value in which only one bit is set.
template <class T>
constexpr T with_bit(std::size_t index) {
  std::array<unsigned char, sizeof(T)> bytes{};
  bytes[index / 8] = static_cast<unsigned char>(1U << index % 8);
  return std::bit_cast<T>(bytes);
}

}  // namespace detail

/// A `T` parameter where sibling overloads take `Rivals`. It stands back when C++ would prefer one of them.
template <class T, class... Rivals>
class Overloaded : public detail::Flexible {
  using Parameter = typename detail::ParameterFor<T>::type;

 public:
  template <class Source>
    requires(std::is_convertible_v<Source, Parameter> && !(detail::Prefers<Source, Rivals, T> || ...))
  Overloaded(Source&& source)  // NOLINT(bugprone-forwarding-reference-overload): constrained above
      : Flexible(Argument(static_cast<Parameter>(std::forward<Source>(source)))) {}
};

/// A `.u64` parameter of bare PTX: device memory or an integer.
class Word : public detail::Flexible {
 public:
  template <class Source>
    requires(std::is_convertible_v<Source, Ptr<const void>> ||
             std::is_convertible_v<Source, Int<unsigned long long>>)
  Word(Source&& source)  // NOLINT(bugprone-forwarding-reference-overload): constrained above
      : Flexible(Argument(std::forward<Source>(source))) {}
};

/// A parameter of which only the size is known: any plain value of that size.
template <std::size_t Size>
class Bytes : public detail::Flexible {
 public:
  template <class T>
    requires(sizeof(T) == Size && std::is_constructible_v<Argument, const T&>)
  Bytes(const T& value) : Flexible(Argument(value)) {}

  /// LLVM declares pointers as `.b64`.
  template <class Memory>
    requires(Size == 8 && sizeof(Memory) != 8 && std::is_convertible_v<Memory, Ptr<const void>>)
  Bytes(Memory&& memory)  // NOLINT(bugprone-forwarding-reference-overload): constrained above
      : Flexible(Argument(std::forward<Memory>(memory))) {}
};

}  // namespace ptxbind

// CUDA code is free to use anonymous structs, arrays of no length and packed vectors, and tables are long.
#ifdef __clang__
#define PTXBIND_ALLOW_PACKED_VECTORS
#else
#define PTXBIND_ALLOW_PACKED_VECTORS _Pragma("GCC diagnostic ignored \"-Wpacked-not-aligned\"")
#endif
#define PTXBIND_BEGIN_GENERATED                                                   \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wpedantic\"") \
      _Pragma("GCC diagnostic ignored \"-Woverlength-strings\"")                  \
          _Pragma("GCC diagnostic ignored \"-Winvalid-offsetof\"") PTXBIND_ALLOW_PACKED_VECTORS
#define PTXBIND_END_GENERATED _Pragma("GCC diagnostic pop")

/// Proves that a member of the user's own type is as on the device. Private members cannot be seen.
#define PTXBIND_CHECK_MEMBER(member, offset, bytes, value_kind, ...)                            \
  static_assert(                                                                                \
      []<class Host>(Host*) {                                                                   \
        if constexpr (requires { sizeof(Host::member); }) {                                     \
          return __builtin_offsetof(Host, member) == offset && sizeof(Host::member) == bytes && \
                 ptxbind::detail::value_type_of<decltype(Host::member)>().kind ==               \
                     ptxbind::ValueType::Kind::value_kind;                                      \
        } else {                                                                                \
          return !std::is_aggregate_v<Host>;                                                    \
        }                                                                                       \
      }(static_cast<__VA_ARGS__*>(nullptr)),                                                    \
      #__VA_ARGS__ "::" #member " differs between the host's header and the device")

/// The same for a member that is a struct, enum or vector. `signature` is `void(its type on the device)`.
#define PTXBIND_CHECK_MEMBER_TYPE(member, signature, ...)                            \
  static_assert(                                                                     \
      []<class Host>(Host*) {                                                        \
        if constexpr (requires { sizeof(Host::member); }) {                          \
          return ptxbind::detail::is_member_type<decltype(Host::member), signature>; \
        } else {                                                                     \
          return true;                                                               \
        }                                                                            \
      }(static_cast<__VA_ARGS__*>(nullptr)),                                         \
      #__VA_ARGS__ "::" #member " differs between the host's header and the device")

/// The same for a bit-field, where the compiler can look at the type's bits:
/// its first and last are the device's.
#define PTXBIND_CHECK_BIT_FIELD(member, offset, width, ...)                                               \
  static_assert(                                                                                          \
      []<class Host>(Host*) {                                                                             \
        if constexpr (requires {                                                                          \
                        typename std::bool_constant<(                                                     \
                            static_cast<long long>(ptxbind::detail::with_bit<Host>(offset).member) ==     \
                            static_cast<long long>(                                                       \
                                ptxbind::detail::with_bit<Host>(offset + width - 1).member))>;            \
                      }) {                                                                                \
          const auto first = static_cast<long long>(ptxbind::detail::with_bit<Host>(offset).member);      \
          return (first == 1 || first == -1) &&                                                           \
                 static_cast<long long>(ptxbind::detail::with_bit<Host>(offset + width - 1).member) != 0; \
        } else {                                                                                          \
          return true;                                                                                    \
        }                                                                                                 \
      }(static_cast<__VA_ARGS__*>(nullptr)),                                                              \
      #__VA_ARGS__ "::" #member " differs between the host's header and the device")

/// Whether a mirror's member, or each element of it, is of this kind and size.
#define PTXBIND_HAS_KIND(member, value_kind, bytes, ...)              \
  (ptxbind::detail::value_type_of<decltype(__VA_ARGS__::member)>() == \
   ptxbind::ValueType{ptxbind::ValueType::Kind::value_kind, false, bytes})
