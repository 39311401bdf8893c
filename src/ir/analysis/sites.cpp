#include "ir/analysis/sites.hpp"

#include <algorithm>

#include "ir/analysis/accesses.hpp"

namespace ptxbind::ir {

std::optional<Line> along(const IndexExpression& expression, const IndexExpression& number) {
  if (expression.is_constant()) return Line{0, expression.constant};
  if (number.is_constant()) return std::nullopt;
  const std::int64_t stride = expression.terms[0].second / number.terms[0].second;
  if (stride < -INT32_MAX || stride > INT32_MAX) return std::nullopt;
  const IndexExpression rest = add(expression, number, -stride);
  return rest.is_constant() ? std::optional(Line{stride, rest.constant}) : std::nullopt;
}

IndexExpression weighted_indices(const std::array<std::int64_t, axis_count>& factors, const Shape& shape) {
  IndexExpression sum;
  for (TermId axis = 0; axis < axis_count; ++axis) {
    if (axis_lengths(shape)[axis] > 1 && factors[axis] != 0) sum.terms.emplace_back(axis, factors[axis]);
  }
  return sum;
}

IndexExpression block_number(const Shape& shape) {
  return weighted_indices({0, 0, 0, 1, shape.grid[0], std::int64_t{shape.grid[0]} * shape.grid[1]}, shape);
}

IndexExpression thread_number(const Shape& shape) {
  const Extents& block = shape.block;
  return add(weighted_indices({1, block[0], std::int64_t{block[0]} * block[1]}, shape), block_number(shape),
             static_cast<std::int64_t>(volume(block)));
}

Sites::Sites(const Program& program, const Shape& shape, std::span<const Constant> constants,
             std::span<const Slot> pointers)
    : indices(program, shape, constants) {
  const IndexExpression number = thread_number(shape);
  for (const Access& access : trace_accesses(program, pointers)) {
    uses_variables |= access.buffer >= pointers.size();
    if (access.buffer >= pointers.size()) continue;
    const Operation& operation = *access.operation;
    if (access.block != no_block && !indices.conditions(access.block, operation.guard)) continue;
    const Form& form = *operation.form;
    Site& site =
        all.emplace_back(Site{.operation = &operation,
                              .pointer = access.buffer,
                              .reads = access.set.reads,
                              .writes = access.set.writes,
                              .size = static_cast<std::int64_t>(form.lanes() * size_of(form.type()))});
    if (access.block == no_block) continue;
    site.position = {access.block, &operation - program.kernel().blocks[access.block].operations.data()};
    if (form.opcode() == Opcode::cp || form.opcode() == Opcode::wmma || site.size == 0) continue;
    site.offset = offset_from(pointers[access.buffer], operation, indices);
    if (const auto start = site.offset ? along(*site.offset, number) : std::nullopt)
      site.element = {*start, site.size, form.lanes()};
  }
}

Range Sites::range(const Site& site, const IndexExpression& expression) {
  return indices.terms().range(expression, *indices.conditions(site.position.first, site.operation->guard));
}

std::optional<Line> Sites::line(const Site& site, const IndexExpression& number) {
  if (!site.offset) return std::nullopt;
  if (const auto exact = along(*site.offset, number); exact && exact->stride != 0) return exact;
  // In the branch for the first row, the compiler leaves the row out of the address.
  const Range rest = range(site, add(*site.offset, number, -site.size));
  return rest.low == rest.high ? std::optional(Line{site.size, rest.low}) : std::nullopt;
}

}  // namespace ptxbind::ir
