// Which launches may be fused: those whose threads each keep to bytes of their own wherever any of them
// writes. Whoever forms chains and the fuse pass both ask here.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "ir/analysis/accesses.hpp"
#include "ir/analysis/bounds_check.hpp"
#include "ir/passes/cluster.hpp"

namespace ptxbind::ir {

/// Roughly, in machine instructions.
std::size_t length_of(const Program& program);

/// What is known of one launch. It holds for any with the same kernel, shape, pointer slots and constants,
/// and points into that kernel.
struct Fusable {
  std::vector<AccessSet> pointers{};  ///< one for each of the stage's
  std::vector<Access> accesses{};
  std::optional<BoundsCheck> bounds_check{};
  std::size_t length = 0;  ///< roughly, in machine instructions
};

/// Refuses a launch that can be fused with nothing: its effects are unknown, its threads work together or may
/// touch what another writes, or its bits depend on the code around it. An index may depend on arguments only
/// if they are among the constants.
Result<Fusable> as_fusable(const Stage& stage);

/// Bytes around the pointer with this `Binding::tag`.
struct Window {
  std::uint32_t tag = 0;
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

/// Two slices of one buffer that a fused kernel takes to lie apart.
struct Apart {
  Window first;
  Window second;
};

/// A chain as it grows.
class Fusion {
 public:
  /// Adds a launch, or leaves the chain as it was and says why it may not or should not be added.
  std::optional<Refusal> add(const Stage& stage, const Fusable& fusable);

  /// What must be checked before each launch of the fused kernel.
  const std::vector<Apart>& guards() const { return guards_; }

 private:
  struct Array {
    Binding pointer;
    AccessSet set;
  };

  void add_accesses(const Stage& stage, const Fusable& fusable);
  void find_guards();
  void require_profit() const;

  std::optional<Shape> shape_;
  std::map<std::uint32_t, Array> arrays_;  // by identity
  std::vector<Apart> guards_;
  std::size_t length_ = 0;
};

}  // namespace ptxbind::ir
