#pragma once

#include <array>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <ptxbind/module.hpp>

namespace ptxbind {

/// A kernel with some integers or null pointers compiled in. It takes all of the kernel's arguments; a call
/// with other values, or on another device, runs the original.
class PTXBIND_API BakedKernel {
 public:
  /// A parameter, and the constant that takes its place.
  struct Value {
    std::string_view parameter;  ///< its name in the source
    Argument value;              ///< an integer or `nullptr`
  };

  /// Compiles it for the current device.
  BakedKernel(const Kernel& kernel, std::span<const Value> values);

  /// The same from a list.
  BakedKernel(const Kernel& kernel, std::initializer_list<Value> values)
      : BakedKernel(kernel, std::span(values)) {}

  // With no move, none is ever left empty.
  BakedKernel(const BakedKernel&) = default;
  BakedKernel& operator=(const BakedKernel&) = default;

  /// Why every call runs the original; empty if baking was safe.
  std::string refusal() const;

  /// Launches it. The arguments are checked as for a Kernel.
  template <class... Args>
  void operator()(const Launch& shape, Args&&... args) const {
    original().check_mirrors<std::remove_cvref_t<Args>...>();
    const std::array<Argument, sizeof...(Args)> arguments{Argument(std::forward<Args>(args))...};
    launch(shape, arguments);
  }

  /// The same with arguments that are put together at run time.
  void launch(const Launch& launch, std::span<const Argument> arguments) const;

 private:
  const Kernel& original() const;

  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace ptxbind
