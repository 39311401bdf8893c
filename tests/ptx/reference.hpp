// The kernels that ours are versions of, loaded from a folder outside the repository and launched in the
// blocks that their own projects use.
#pragma once

#include <array>
#include <string>

#include <ptxbind/kernels.hpp>
#include <ptxbind/module.hpp>

namespace ptxbind::test {

constexpr std::array<const char*, 11> operation_names{"add", "sub", "mul", "div", "pow", "gt",
                                                      "gte", "lt",  "lte", "eq",  "ne"};

class ReferenceFields {
 public:
  explicit ReferenceFields(const std::string& folder);

  void madd2(bundled::Span<float> dst, float a, bundled::Span<const float> x, float b,
             bundled::Span<const float> y) const;
  void copyunpad(bundled::Span<float> dst, Dim3 size, bundled::Span<const float> padded,
                 Dim3 padded_size) const;
  void addexchange(const bundled::Xyz<bundled::Span<float>>& b,
                   const bundled::Xyz<bundled::Span<const float>>& m,
                   const bundled::Exchange& exchange) const;

 private:
  Kernel madd2_;
  Kernel copyunpad_;
  Kernel addexchange_;
};

class ReferenceBinary {
 public:
  ReferenceBinary(const std::string& folder, const std::string& nvcc);

  /// Takes (left, right, count). `form` is vv, vs, sv or ss.
  Kernel kernel(bundled::Operation operation, const std::string& form, std::size_t element_size) const;

 private:
  Module module_;
};

}  // namespace ptxbind::test
