// How a pass over launches makes a new launch out of others.
#pragma once

#include <array>
#include <string>
#include <utility>

#include "ir/analysis/sites.hpp"
#include "ir/passes/cluster.hpp"
#include "ir/ssa/builder.hpp"
#include "ir/ssa/import.hpp"

namespace ptxbind::ir {

using AxisValues = std::array<Value, axis_count>;

/// A launch and its kernel, with a place where code is added: the end of the current block.
class StageEditor {
 public:
  /// Begins with a copy. There is no current block until `rebuild` or `prepend`.
  explicit StageEditor(const Stage& stage);

  /// Begins with a kernel that has no parameters, and one empty block.
  StageEditor(const Module& header, std::string name, const Shape& shape);

  Program& program() { return program_; }
  Stage& stage() { return stage_; }

  /// It is valid until a block is added.
  Builder code() { return {program_, block(current_).operations}; }
  Value integer(std::int64_t number) { return code().integer(number); }
  Value compare(Modifier relation, Value left, std::int64_t right);  ///< as unsigned 32-bit numbers

  /// A block that is to be entered later.
  BlockId new_block();

  /// Goes on in `next`. Control falls into it, unless the current block has an exit with no guard.
  void enter(BlockId next);

  void branch(BlockId target, Guard guard = {});
  void leave(Guard guard = {});

  /// Makes a new entry current. `resume` then goes on to the old one.
  void prepend();
  void resume();

  /// Empties each block, and calls `visit(block, position, operation)` to fill it again.
  template <class Visit>
  void rebuild(const Visit& visit);

  /// Adds the other launch's parameters, with what is known of them, and its blocks, with no edge to them.
  Imported import(const Stage& other);

  /// Has control go on into an imported kernel, which sees `indices` as its thread's. An index may be
  /// `no_value` to leave it as it is.
  /// Where the kernel ends, control goes to `end`, unless that is `no_block`.
  void call(const Stage& other, const Imported& place, const AxisValues& indices, BlockId end);

  /// Has `blocks` see those indices, and the extents of `shape`.
  void replace_axes(std::span<const BlockId> blocks, const AxisValues& indices, const Shape& shape);

  /// Adds a parameter that holds one of `owner`'s pointers once more, or that pointer into its shadow.
  std::size_t add_pointer(const Stage& owner, Binding pointer, bool is_shadow);

  /// `stride * number + offset` bytes past one of the stage's pointers.
  Value address(std::size_t pointer, bool is_generic, Value number, std::int64_t stride, std::int64_t offset);

  Stage finish() &&;

 private:
  Block& block(BlockId id) { return program_.kernel().blocks[id]; }
  void close(BlockId first, Block original);

  Stage stage_;
  Program program_;
  BlockId current_ = no_block;
  BlockId old_entry_ = no_block;
};

template <class Visit>
void StageEditor::rebuild(const Visit& visit) {
  for (const BlockId id : std::vector(program_.kernel().layout)) {
    Block original = std::exchange(block(id), {.phis = block(id).phis});
    current_ = id;
    for (std::size_t i = 0; i < original.operations.size(); ++i) visit(id, i, original.operations[i]);
    close(id, std::move(original));
  }
}

/// `__syncthreads()`
Operation block_barrier(Program& program);

/// Without those of its null pointers.
Sites sites_of(const Stage& stage);

/// The chain as one launch, whose stores all come at its end if its elements fit in registers.
Stage fused_stage(const Chain& chain);

}  // namespace ptxbind::ir
