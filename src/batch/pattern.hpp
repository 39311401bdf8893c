#pragma once

#include <cstdint>
#include <vector>

#include "batch/aliasing.hpp"

namespace ptxbind::detail {

/// All that decides the order of a run's work: its kernels and shapes, and which of its pointers are equal or
/// may overlap. Addresses are no part of it, so swapping two buffers gives the same pattern.
class Pattern {
 public:
  /// Valid until the next describe().
  struct Key {
    std::span<const std::uint64_t> words;
    std::uint64_t hash = 0;
  };

  /// Describes `run`, reusing the memory of the last.
  void describe(const Run& run);

  const Key& exact_key() const { return exact_; }
  const Key& key_without_shapes() const { return any_shape_; }

  /// Two words for each note: its grid, and its block with its shared memory.
  std::span<const std::uint64_t> shapes() const { return exact_.words.subspan(any_shape_.words.size()); }

  const Aliasing& aliasing() const { return *aliasing_; }

 private:
  AliasingCache aliasings_;
  const Aliasing* aliasing_ = nullptr;
  std::vector<std::uint64_t> words_;
  Key exact_;
  Key any_shape_;
};

}  // namespace ptxbind::detail
