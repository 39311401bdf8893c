#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string_view>
#include <type_traits>

#include <ptxbind/buffer.hpp>
#include <ptxbind/module.hpp>

namespace ptxbind {

namespace detail {

template <class T>
struct AsValue {
  using type = T;
};
template <class T, std::size_t N>
struct AsValue<T[N]> {
  using type = std::array<typename AsValue<T>::type, N>;
};

}  // namespace detail

/// A `__constant__`, `__device__` or `__managed__` variable; each context has its own. A call without a queue
/// waits for the context's streams and batches. Each throws if the size differs from the device's.
template <class T>
class Variable {
  using Element = std::remove_cv_t<std::remove_all_extents_t<T>>;

 public:
  /// `T`, or for an array the matching `std::array`.
  using Value = typename detail::AsValue<std::remove_cv_t<T>>::type;

  /// Refers to both the module and the name.
  constexpr Variable(const Module& module, std::string_view name) : module_(&module), name_(name) {}

  /// Its value in the current context.
  Value get() const {
    return detail::filled_value<Value>([&](void* to) { module_->read_variable(name_, to, sizeof(T)); });
  }

  /// Replaces that value.
  void set(const Value& value) const
    requires(!std::is_const_v<T>)
  {
    module_->write_variable(name_, &value, sizeof(T));
  }

  /// A whole array from a flat range.
  template <detail::HostRangeOf<Element> Range>
  void set(const Range& values) const
    requires(std::is_array_v<T> && !std::is_const_v<T>)
  {
    const std::span<const Element> elements(values);
    module_->write_variable(name_, elements.data(), elements.size_bytes());
  }

  /// Queues the change, and copies the value before it returns. Only the queue's own work is ordered with it.
  void set(const Value& value, Queue queue) const
    requires(!std::is_const_v<T>)
  {
    module_->write_variable(name_, &value, sizeof(T), queue);
  }

  /// The same for a flat range.
  template <detail::HostRangeOf<Element> Range>
  void set(const Range& values, Queue queue) const
    requires(std::is_array_v<T> && !std::is_const_v<T>)
  {
    const std::span<const Element> elements(values);
    module_->write_variable(name_, elements.data(), elements.size_bytes(), queue);
  }

 private:
  const Module* module_;
  std::string_view name_;
};

}  // namespace ptxbind
