#include "ir/passes/logical_thread.hpp"

#include "ir/analysis/indices.hpp"
#include "ir/analysis/preconditions.hpp"
#include "ir/passes/division.hpp"
#include "ir/passes/edits.hpp"
#include "ir/passes/memory_order.hpp"

namespace ptxbind::ir {

Shape require_logical_threads(const Candidate& candidate, const Cluster& cluster) {
  const Shape shape = require_known_places(candidate, cluster);
  require_lone_threads(candidate.program);
  return shape;
}

Shape require_known_places(const Candidate& candidate, const Cluster& cluster) {
  const Program& program = candidate.program;
  const std::optional<Shape> shape = known_shape(candidate, cluster);
  if (!shape) refuse(Obstacle::launch_shape, {}, "its grid or block is not always the same");
  for (std::size_t axis = 0; axis < shape->grid.size(); ++axis) {
    if (threads_along(*shape, axis) > INT32_MAX) refuse(Obstacle::size, {}, "its grid is too long");
  }
  require_block(program, shape->block);
  require_movable_accesses(candidate, cluster);
  require_whole_index_reads(program);
  require_no_lane_reads(program);
  return *shape;
}

GlobalIndices find_global_indices(const Program& program, const Shape& shape) {
  Indices indices(program, shape);
  GlobalIndices found;
  for_each_in_procedure(program.kernel(), [&](const Operation& operation) {
    const Value result = operation.results.size() == 1 ? operation.results[0] : no_value;
    if (operation.guard || operation.category() != Category::compute || operation.form->has(Modifier::cc) ||
        !program.is_temporary(result) || !is_integer(program.values[result].type) ||
        size_of(program.values[result].type) != 4 || operation.opcode() == Opcode::mov)
      return;
    const IndexExpression expression = indices.bits(result);
    for (TermId axis = 0; axis < shape.block.size(); ++axis) {
      if (expression == IndexExpression{expression.constant, {{axis, 1}, {axis + 3, shape.block[axis]}}})
        found[result] = {axis, static_cast<std::int32_t>(expression.constant)};
    }
  });
  return found;
}

LogicalThread::LogicalThread(Builder& builder, const Shape& shape, const GlobalIndices& global_indices)
    : shape_(shape), global_indices_(global_indices) {
  const auto number = [&](std::int64_t value) {
    return builder.compute(Opcode::mov, {}, Type::u32, {builder.integer(value)});
  };
  for (std::size_t axis = 0; axis < axis_count; ++axis) {
    const std::int64_t length = axis_lengths(shape)[axis];
    indices_[axis] = length == 1 ? number(0) : builder.index(axis);
    extents_[axis] = number(length);
  }
}

void LogicalThread::set_global_index(Builder& builder, std::size_t axis, Value index) {
  const Division by_block{index, shape_.block[axis], Type::u32, false};
  globals_[axis] = index;
  indices_[axis] = add_remainder(builder, by_block);
  indices_[axis + 3] = add_quotient(builder, by_block);
}

void LogicalThread::translate(Program& program, Operation& operation,
                              const std::function<Value(Value)>& rename) const {
  const auto global = global_indices_.find(operation.results.empty() ? no_value : operation.results[0]);
  for (Value& result : operation.results) result = rename(result);
  // Neither the assembler nor `vectorize` would see that the two indices add up to this again.
  if (global != global_indices_.end() && globals_[global->second.axis] != no_value) {
    std::vector<Operation> sum;
    Builder builder(program, sum);
    builder.compute(Opcode::add, {}, Type::s32,
                    {globals_[global->second.axis], builder.integer(global->second.offset)});
    sum[0].results = operation.results;
    operation = std::move(sum[0]);
    return;
  }
  for_each_use(operation, [&](Value& value) {
    const auto [kind, type, axis] = program.values[value];
    value = kind == ValueInfo::Kind::index    ? indices_[axis]
            : kind == ValueInfo::Kind::extent ? extents_[axis]
                                              : rename(value);
  });
}

Value scaled_sum(Builder& builder, Value left, std::int64_t factor, Value right) {
  return builder.compute(Opcode::mad, {Modifier::lo}, Type::u32, {left, builder.integer(factor), right});
}

}  // namespace ptxbind::ir
