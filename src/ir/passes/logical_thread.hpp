// Where threads do not work together, any thread of any launch can do the work of one of the original launch:
// a logical thread. It only has to see that thread's indices.
#pragma once

#include <array>
#include <functional>
#include <unordered_map>

#include "ir/passes/pass.hpp"
#include "ir/ssa/builder.hpp"

namespace ptxbind::ir {

/// Returns the shape. Refuses a launch if that is not known, or its threads could tell where they really run.
Shape require_known_places(const Candidate& candidate, const Cluster& cluster);

/// That, and its threads do not work together.
Shape require_logical_threads(const Candidate& candidate, const Cluster& cluster);

/// A thread's place in the whole launch along x, y or z, plus a constant.
struct GlobalIndex {
  std::size_t axis = 0;
  std::int64_t offset = 0;
};

using GlobalIndices = std::unordered_map<Value, GlobalIndex>;

/// The values that are `blockIdx * blockDim + threadIdx`, however the kernel computes them.
GlobalIndices find_global_indices(const Program& program, const Shape& shape);

/// Registers that stand in for the special ones. Each logical thread has its own, so that the conceal pass
/// hides from the assembler which of them are equal.
class LogicalThread {
 public:
  /// With the indices of the real thread.
  LogicalThread(Builder& builder, const Shape& shape, const GlobalIndices& global_indices);

  void set_block_index(std::size_t axis, Value index) { indices_[axis + 3] = index; }

  /// Sets both indices on an axis. It only has to be right for threads that exist.
  void set_global_index(Builder& builder, std::size_t axis, Value index);

  /// Makes one of the kernel's operations read the stand-ins. `rename` is given its other values.
  void translate(Program& program, Operation& operation, const std::function<Value(Value)>& rename) const;

 private:
  Shape shape_;
  const GlobalIndices& global_indices_;
  std::array<Value, axis_count> indices_{}, extents_{};
  std::array<Value, 3> globals_{};
};

/// `left * factor + right`, in 32 bits.
Value scaled_sum(Builder& builder, Value left, std::int64_t factor, Value right);

/// How many threads the launch has along x, y or z.
inline std::uint64_t threads_along(const Shape& shape, std::size_t axis) {
  return std::uint64_t{shape.grid[axis]} * shape.block[axis];
}

inline std::uint64_t divide_up(std::uint64_t count, std::uint64_t each) { return (count + each - 1) / each; }

}  // namespace ptxbind::ir
