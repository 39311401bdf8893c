// Has each thread do the work of several logical threads. If the kernel begins with a block of loads, as the
// hoist pass leaves it, those of all come first. The rest of each follows in turn, with its own branches.
//
// Any such order is one in which the original threads might have run, so it needs no knowledge of aliasing.
// Where a block's threads work together, it does the work of whole blocks, each with its own shared memory.
#include <algorithm>
#include <unordered_map>
#include <utility>

#include "ir/analysis/block_trace.hpp"
#include "ir/analysis/divergence.hpp"
#include "ir/analysis/preconditions.hpp"
#include "ir/passes/block_independence.hpp"
#include "ir/passes/edits.hpp"
#include "ir/passes/fusion.hpp"
#include "ir/passes/logical_thread.hpp"
#include "ir/passes/memory_order.hpp"
#include "ir/passes/opening.hpp"
#include "ir/ssa/promote.hpp"

namespace ptxbind::ir {
namespace {

// Profit. A long kernel hides its loads behind its own work, and its copies are slow to compile.
constexpr std::size_t longest_coarsened_kernel = 3000;

/// The axis of the grid along which a block takes several. Its last block should have little to skip.
std::size_t axis_to_coarsen(const Shape& shape, const Tuning& tuning) {
  constexpr double negligible_waste = 1.07;
  if (tuning.are_adjacent) return 0;
  const auto waste = [&](std::size_t axis) {
    const std::uint64_t count = tuning.threads_in_one;
    return std::max(negligible_waste, 1.0 * divide_up(shape.grid[axis], count) * count / shape.grid[axis]);
  };
  return std::ranges::min(std::array<std::size_t, 3>{0, 1, 2}, {}, waste);
}

bool only_loads_and_indexes(const Block& block) {
  return !block.exit && std::ranges::all_of(block.operations, [](const Operation& operation) {
    return may_run_in_vain(operation) ||
           (operation.opcode() == Opcode::ld &&
            (is_plain_access(operation) || operation.form->space() == Space::param));
  });
}

/// One logical thread's copy of the kernel.
class ThreadCopy {
 public:
  ThreadCopy(Program& program, const LogicalThread& thread, Value exists)
      : program_(program), thread_(thread), exists_(exists) {}

  Value exists() const { return exists_; }  ///< `no_value` if it does in every thread

  Value copy(Value value) {
    const ValueInfo info = program_.values[value];
    const bool is_register =
        info.kind == ValueInfo::Kind::temporary || info.kind == ValueInfo::Kind::undefined;
    if (const auto known = values_.find(value); known != values_.end()) return known->second;
    return value == no_value || !is_register ? value : values_[value] = program_.add(info);
  }

  void copy_shared_variables(const std::vector<Value>& shared, std::uint32_t number) {
    for (const Value value : shared) {
      Variable variable = *program_.variable(value);
      variable.name = unused_name(program_, fmt::format("{}_{}", variable.name, number));
      variable.linkage = Linkage::internal;
      program_.kernel().locals.push_back(values_[value] = program_.add(std::move(variable)));
    }
  }

  Operation copy(Operation operation) {
    thread_.translate(program_, operation, [this](Value value) { return copy(value); });
    // Otherwise the copies would share what they compute from arguments, and give it more uses than it had.
    operation.is_added |= operation.form->space() == Space::param;
    return operation;
  }

  /// For an operation that every thread runs, whether or not this logical one exists.
  void add_early(Builder& builder, const Operation& original) {
    Operation operation = copy(original);
    const bool is_harmless = operation.opcode() != Opcode::ld || (operation.form->space() == Space::param &&
                                                                  !program_.is_temporary(operation.base()));
    if (exists_ != no_value && !is_harmless) {
      Value own = operation.guard.predicate;
      if (operation.guard.negated) own = builder.compute(Opcode::not_, {}, Type::pred, {own});
      set_guard(program_, operation,
                {own == no_value ? exists_ : builder.compute(Opcode::and_, {}, Type::pred, {exists_, own})});
    }
    builder.add(std::move(operation));
  }

  /// Its blocks are numbered from `first` on, and it goes on at `end` where the original left.
  Block copy(Block block, BlockId first, BlockId end) {
    for (Phi& phi : block.phis) {
      phi.result = copy(phi.result);
      for (Phi::Input& input : phi.inputs) input = {first + input.from, copy(input.value)};
    }
    for_each_in_block(block, [&](Operation& operation) { operation = copy(std::move(operation)); });
    for (BlockId& target : block.targets) target += first;
    if (block.next != no_block) block.next += first;
    branch_instead_of_leaving(block, end);
    return block;
  }

 private:
  Program& program_;
  LogicalThread thread_;
  Value exists_;
  std::unordered_map<Value, Value> values_;
};

/// Gives the thread its indices, and returns whether it exists.
Value place_thread(Builder& builder, LogicalThread& thread, std::uint32_t number, const Shape& shape,
                   const Tuning& tuning) {
  const std::size_t axis = axis_to_coarsen(shape, tuning);
  const std::uint32_t count = tuning.threads_in_one;
  const std::uint32_t last_blocks = shape.grid[axis] % count;
  Value real = builder.index(axis + 3);
  if (tuning.are_adjacent) real = scaled_sum(builder, real, shape.block[axis], builder.index(axis));
  const Value index = scaled_sum(builder, real, count, builder.integer(number));
  tuning.are_adjacent ? thread.set_global_index(builder, axis, index) : thread.set_block_index(axis, index);
  if (last_blocks == 0 || (!tuning.are_adjacent && number < last_blocks)) return no_value;
  const auto end =
      static_cast<std::int64_t>(tuning.are_adjacent ? threads_along(shape, axis) : shape.grid[axis]);
  return builder.compute(Opcode::setp, {Modifier::lt}, Type::u32, {index, builder.integer(end)});
}

std::vector<Value> shared_variables(const Program& program) {
  std::vector<Value> shared;
  for (const std::vector<Value>* scope : {&program.globals, &program.kernel().locals}) {
    std::ranges::copy_if(*scope, std::back_inserter(shared),
                         [&](Value each) { return program.variable(each)->space == Space::shared; });
  }
  return shared;
}

void require_room_for_copies(const Program& program, std::uint32_t count) {
  constexpr std::size_t most_shared_bytes = std::size_t{48} << 10;
  std::size_t bytes = 0;
  for (const Value value : shared_variables(program)) {
    const Variable& variable = *program.variable(value);
    if (is_dynamic_shared(variable))
      refuse(Obstacle::other, {variable.line}, "it uses dynamic shared memory");
    bytes += count * (variable.size() + variable.alignment());
  }
  if (bytes > most_shared_bytes) refuse(Obstacle::size, {}, "{} blocks' shared memory would not fit", count);
}

/// A thread that left early let the others pass their barriers. Now it would go on to the next block's.
void require_whole_blocks(const Program& program) {
  const std::vector<bool> is_divergent = find_divergent_blocks(program);
  for (const BlockId id : program.kernel().layout) {
    for (const Operation& operation : program.kernel().blocks[id].operations) {
      const bool is_shuffle = operation.opcode() == Opcode::shfl && operation.form->words().at(0) == "sync";
      if (is_shuffle && operation.is_added) continue;  // the tree pass's, which a whole warp makes
      if (is_shuffle || is_block_barrier(program, operation)) {
        if (is_divergent[id] || operation.guard)
          refuse_at(program, operation, Obstacle::other, "some threads of a block may not get to its {}");
      } else if (orders_threads(operation) || operation.opcode() == Opcode::cp ||
                 operation.opcode() == Opcode::wmma) {
        refuse_at(program, operation, Obstacle::other, "its threads work together through {}");
      }
    }
  }
}

void check_coarsening(const Candidate& candidate, const Cluster& cluster) {
  const Program& program = candidate.program;
  const std::uint32_t count = cluster.tuning.threads_in_one;
  if (cluster.tuning.are_adjacent || has_lone_threads(program)) {
    require_logical_threads(candidate, cluster);
  } else {
    require_known_places(candidate, cluster);
    require_room_for_copies(program, count);
    require_whole_blocks(program);
    require_unrelated_blocks(cluster);
  }
  // The assembler might inline a function that has one caller, and not one that has several.
  for_each_operation(program, [&](const Operation& operation) {
    if (operation.category() == Category::call)
      refuse(Obstacle::call, program.place(operation), "it calls a function");
  });
  if (length_of(program) * count > longest_coarsened_kernel)
    refuse(Obstacle::size, {}, "{} copies of it would be too long", count);
}

std::string coarsen_threads(Candidate& candidate, const Cluster& cluster) {
  Program& program = candidate.program;
  const Shape shape = *known_shape(candidate, cluster);
  const std::size_t axis = axis_to_coarsen(shape, cluster.tuning);
  expose(candidate);
  make_loads_coherent(program);
  Procedure original = program.kernel();
  Procedure& kernel = program.kernel();

  Block opening{.next = 1};
  Builder builder(program, opening.operations);
  const GlobalIndices global_indices = find_global_indices(program, shape);
  const std::vector<Value> shared = shared_variables(program);
  std::vector<ThreadCopy> threads;
  for (std::uint32_t number = 0; number < cluster.tuning.threads_in_one; ++number) {
    LogicalThread thread(builder, shape, global_indices);
    const Value exists = place_thread(builder, thread, number, shape, cluster.tuning);
    threads.emplace_back(program, thread, exists);
    if (number > 0) threads.back().copy_shared_variables(shared, number);
  }
  if (Block& entry = original.blocks[original.layout.front()]; only_loads_and_indexes(entry)) {
    for (const Operation& operation : std::exchange(entry.operations, {})) {
      for (ThreadCopy& thread : threads) thread.add_early(builder, operation);
    }
  }
  kernel.blocks = {std::move(opening)};
  kernel.layout = {0};
  for (ThreadCopy& thread : threads) {
    const auto gate = static_cast<BlockId>(kernel.blocks.size());
    const BlockId first = gate + 1;
    const auto end = static_cast<BlockId>(first + original.blocks.size());
    kernel.blocks.resize(end);
    kernel.blocks[gate].next = first + original.layout.front();
    if (thread.exists() != no_value) {
      kernel.blocks[gate].exit = bare_operation(Opcode::bra, {}, {thread.exists(), true});
      kernel.blocks[gate].targets = {end};
    }
    kernel.layout.push_back(gate);
    for (const BlockId id : original.layout)
      kernel.blocks[kernel.layout.emplace_back(first + id)] = thread.copy(original.blocks[id], first, end);
  }
  kernel.layout.push_back(kernel.blocks.size());
  kernel.blocks.push_back({.exit = bare_operation(Opcode::ret)});
  promote(program, kernel);  // drops what follows a thread that never ends
  fix_block(program, shape.block);
  candidate.grid[axis] = divide_up(shape.grid[axis], cluster.tuning.threads_in_one);
  return fmt::format("{}{} threads in one", threads.size(), cluster.tuning.are_adjacent ? " adjacent" : "");
}

}  // namespace

extern const Pass coarsen_pass{
    .name = "coarsen", .failure = "not coarsened", .check = check_coarsening, .apply = coarsen_threads};

}  // namespace ptxbind::ir
