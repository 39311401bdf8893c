// Which C++ functions stand for the kernels of one name,
// so that a call picks what it would pick in the source.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "emit/cpp_types.hpp"

namespace ptxbind::generator {

struct WrapperParameter {
  std::string type{};
  bool is_flexible = false;  ///< a detail::Flexible
};

struct Wrapper {
  std::size_t kernel = 0;
  std::vector<WrapperParameter> parameters{};
  bool is_template = false;  ///< for explicit template arguments. An instance may also have a plain wrapper.
  std::size_t required_arguments = 0;  ///< of the template; the rest have the instance's as defaults
};

/// Equal for two kernels that could not share a name.
std::string overload_key(const Kernel& kernel, const CppTypes& types);

/// `indices` are the kernels of one name and scope that are not refused.
std::vector<Wrapper> plan_overloads(std::span<const std::size_t> indices, std::span<const Kernel> kernels,
                                    const CppTypes& types);

}  // namespace ptxbind::generator
