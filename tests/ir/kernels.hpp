// Small kernels to analyse and rewrite.
#pragma once

#include <string>
#include <string_view>

#include "ir/syntax/module.hpp"

namespace ptxbind::test {

struct KernelParts {
  std::string body{};
  std::string before{};  ///< variables and functions
  std::string target = "sm_80";
  std::string directives{};
};

/// `k(a, b, c, int n, float s)`. Its body finds the pointers in `%a`, `%b` and `%c`, the numbers in `%n` and
/// `%s`, the thread's index in `%i`, and the addresses of the floats at that index in `%ai`, `%bi` and `%ci`.
/// It may use `%p0`, `%h0`, `%r0`, `%d0`, `%f0` and `%g0` (f64) up to 9, and jump to `done`.
std::string kernel_text(const KernelParts& parts);
ir::Module kernel(const KernelParts& parts);

/// The same, with `if (i >= n) return;` before the body.
ir::Module checked_kernel(const std::string& body, const std::string& before = {});

/// A module whose PTX is `declarations` after the usual header.
ir::Module module_of(const std::string& declarations);

/// One kernel of a cuda2go wrapper in ../shared/reference, for its first target.
ir::Module reference_kernel(const std::string& file);

std::size_t occurrences(const ir::Module& module, std::string_view text);

}  // namespace ptxbind::test
