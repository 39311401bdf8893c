#pragma once

#include <span>
#include <string>

#include "emit/cpp_types.hpp"

namespace ptxbind::generator {

struct CppText {
  std::string header{};
  std::string source{};
};

/// The functions for the kernels that share one name and scope.
struct OverloadSet {
  std::string identifier{};
  std::vector<std::size_t> kernels{};
};

/// `start(a, b)`, wrapped to the width of a line.
std::string call_text(const std::string& start, const std::vector<std::string>& items);

/// A comment that shows the kernel as the source declares it, or else as far as the input tells.
std::string signature_comment(const Kernel& kernel);

/// `module` is the module object's full name, and `notes` holds a comment, or nothing, for each kernel.
CppText emit_wrappers(const OverloadSet& set, std::span<const Kernel> kernels,
                      std::span<const std::string> notes, const std::string& module, const CppTypes& types);

}  // namespace ptxbind::generator
