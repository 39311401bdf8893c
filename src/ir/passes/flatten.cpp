#include "ir/passes/flatten.hpp"

#include <algorithm>
#include <map>

#include "ir/analysis/bounds_check.hpp"
#include "ir/analysis/preconditions.hpp"
#include "ir/passes/edits.hpp"

namespace ptxbind::ir {
namespace {

using Steps = std::array<std::int64_t, axis_count>;
using Dimension = Numbering::Dimension;

// A GPU retires this many idle threads within the time of one launch.
constexpr std::int64_t negligible_threads = 1 << 16;

void require_free_shape(const Stage& stage) {
  const Program& program = *stage.kernel;
  const double threads = volume(stage.shape.grid) * volume(stage.shape.block);
  if (threads == 0) refuse(Obstacle::other, {}, "its launch is empty");
  if (threads > most_threads_in_a_row)
    refuse(Obstacle::size, {}, "it has too many threads to take another shape");
  require_block(program, stage.shape.block);
  require_lone_threads(program);
  require_exposable(program);
  require_whole_index_reads(program);
  require_no_lane_reads(program);
}

// Along x, then y, then z, as most kernels count.
Steps natural_steps(const Shape& shape) {
  Steps steps{};
  std::int64_t step = 1;
  for (const std::size_t axis : {0, 3, 1, 4, 2, 5})
    steps[axis] = std::exchange(step, step * axis_lengths(shape)[axis]);
  return steps;
}

std::vector<Dimension> dimensions_of(const Steps& steps, const Shape& shape) {
  const Steps lengths = axis_lengths(shape);
  std::vector<Dimension> dimensions;
  for (const std::size_t axis : {0, 3, 1, 4, 2, 5}) {
    if (lengths[axis] == 1) continue;
    Dimension* last = dimensions.empty() ? nullptr : &dimensions.back();
    if (last != nullptr && last->axes[0] + 3 == axis && steps[axis] == last->step * last->width) {
      last->axes.push_back(axis);
      last->width *= lengths[axis];
    } else {
      dimensions.push_back({{axis}, steps[axis], lengths[axis]});
    }
  }
  std::ranges::stable_sort(dimensions, {}, &Dimension::step);
  return dimensions;
}

// Lowers `limit` to the first `coordinate` that the margin sends away. False if it depends on more than that.
bool trim(std::int64_t& limit, const IndexExpression& margin, const IndexExpression& coordinate) {
  const std::optional<Line> line = along(margin, coordinate);
  if (!line || line->stride <= 0 || line->offset >= 0) return false;
  limit = std::min(limit, (line->stride - 1 - line->offset) / line->stride);
  return true;
}

// Empty if two threads would get one number.
std::optional<Numbering> number_by(const Steps& steps, std::int64_t first, const Shape& shape,
                                   const std::optional<BoundsCheck>& check) {
  Numbering numbering{.dimensions = dimensions_of(steps, shape),
                      .number = weighted_indices(steps, shape),
                      .passes_bounds_check = check.has_value()};
  if (!numbering.dimensions.empty() && numbering.dimensions[0].step != 1) return std::nullopt;
  std::int64_t limit = most_threads_in_a_row;
  for (const IndexExpression& margin : check ? check->margins : std::vector<IndexExpression>{}) {
    bool is_met = trim(limit, margin, numbering.number);
    for (Dimension& dimension : numbering.dimensions) {
      Steps factors{};
      for (const std::size_t axis : dimension.axes) factors[axis] = steps[axis] / dimension.step;
      is_met |= trim(dimension.width, margin, weighted_indices(factors, shape));
    }
    numbering.passes_bounds_check &= is_met;
  }
  std::int64_t useful = 1;
  for (const Dimension& dimension : numbering.dimensions) {
    if (dimension.step < numbering.end) return std::nullopt;
    numbering.end += dimension.step * (dimension.width - 1);
    useful *= dimension.width;
  }
  numbering.is_dense = useful == numbering.end;
  numbering.end = std::min(numbering.end, limit) + first;
  numbering.number.constant = first;
  if (numbering.end > std::min(2 * useful + negligible_threads, most_threads_in_a_row)) return std::nullopt;
  return numbering;
}

// The order of the elements that an access reaches.
std::optional<Numbering> number_by(const Site& access, const Stage& stage,
                                   const std::optional<BoundsCheck>& check) {
  if (!access.offset || access.offset->is_constant()) return std::nullopt;
  const std::int64_t unit =
      std::ranges::min(access.offset->terms, {}, [](auto term) { return term.second; }).second;
  Steps steps{};
  for (const auto& [term, factor] : access.offset->terms) {
    if (unit <= 0 || term >= axis_count || factor % unit != 0 || factor / unit > most_threads_in_a_row)
      return std::nullopt;
    steps[term] = factor / unit;
  }
  const auto threads = static_cast<std::int64_t>(volume(stage.shape.grid) * volume(stage.shape.block));
  const std::int64_t first = access.offset->constant / unit;
  // An access far from its pointer is to a later plane of a field, and not past a halo.
  return number_by(steps, first > 0 && first <= threads / 2 ? first : 0, stage.shape, check);
}

std::optional<Window2d> window_of(const Site& access, const Stage& stage,
                                  const std::optional<BoundsCheck>& check) {
  const std::optional<Numbering> own = number_by(access, stage, check);
  if (!own || own->is_dense || own->dimensions.size() != 2 ||
      along(*access.offset, own->number) != Line{access.size, 0} || own->number.constant != 0)
    return std::nullopt;
  return Window2d{access.size, own->dimensions[0].width, own->dimensions[1].step, own->dimensions[1].width};
}

void describe_pointers(Numbering& numbering, const Stage& stage, Sites& sites,
                       const std::optional<BoundsCheck>& check) {
  const Procedure& kernel = stage.kernel->kernel();
  const Dominators later = post_dominators(ControlFlow(kernel));
  const BlockId start = numbering.passes_bounds_check ? check->body : kernel.layout.front();
  numbering.pointers.resize(stage.pointers.size());
  for (const Site& site : sites.all) {
    Numbering::Pointer& pointer = numbering.pointers[site.pointer];
    if (!pointer.window) pointer.window = window_of(site, stage, check);
    const std::optional<Line> line = sites.line(site, numbering.number);
    if (!line) continue;
    pointer.stride = std::max(pointer.stride, line->stride);
    if (!site.writes || site.operation->guard || line->stride != site.size || !numbering.is_dense ||
        !later.dominates(site.position.first, start)) {
      continue;
    }
    const ByteRange bytes{line->offset + site.size * numbering.number.constant,
                          line->offset + site.size * numbering.end};
    ByteRange& covered = pointer.covered.emplace(pointer.covered.value_or(bytes));
    if (bytes.first <= covered.second && covered.first <= bytes.second)
      covered = {std::min(covered.first, bytes.first), std::max(covered.second, bytes.second)};
  }
}

class Flattener {
 public:
  Flattener(const Stage& stage, const Numbering& numbering)
      : stage_(stage), numbering_(numbering), sites_(sites_of(stage)), editor_(stage) {
    for (const Site& site : sites_.all) sites_at_[site.position] = &site;
  }

  Stage run(const Shape& row) && {
    const std::vector<BlockId> blocks = editor_.program().kernel().layout;
    editor_.prepend();
    number_ = number_in_row(editor_, row);
    editor_.replace_axes(blocks, find_indices(), stage_.shape);
    editor_.resume();
    if (numbering_.passes_bounds_check) remove_bounds_check();
    editor_.rebuild([&](BlockId block, std::size_t position, Operation& operation) {
      if (block < stage_.kernel->kernel().blocks.size()) simplify(operation, {block, position});
      editor_.code().add(std::move(operation));
    });
    editor_.stage().shape = row;
    return std::move(editor_).finish();
  }

 private:
  Value compute(Opcode opcode, Value left, std::int64_t right) {
    return editor_.code().compute(opcode, {}, Type::u32, {left, editor_.integer(right)});
  }

  // The indices of the thread with this number. A thread leaves if there is none.
  AxisValues find_indices() {
    const std::int64_t first = numbering_.number.constant;
    Value is_idle = editor_.compare(Modifier::ge, number_, numbering_.end);
    const auto add_reason = [&](Value reason) {
      is_idle = is_idle == no_value ? reason
                                    : editor_.code().compute(Opcode::or_, {}, Type::pred, {is_idle, reason});
    };
    if (first != 0) add_reason(editor_.compare(Modifier::lt, number_, first));
    editor_.leave({std::exchange(is_idle, no_value)});

    AxisValues indices;
    indices.fill(editor_.code().compute(Opcode::mov, {}, Type::u32, {editor_.integer(0)}));
    Value rest = first == 0 ? number_ : compute(Opcode::sub, number_, first);
    std::int64_t bound = numbering_.end - first;
    std::for_each(numbering_.dimensions.rbegin(), numbering_.dimensions.rend(), [&](const Dimension& each) {
      const Value coordinate = each.step == 1 ? rest : compute(Opcode::div, rest, each.step);
      if ((bound - 1) / each.step >= each.width)
        add_reason(editor_.compare(Modifier::ge, coordinate, each.width));
      if (&each != &numbering_.dimensions.front()) rest = compute(Opcode::rem, rest, each.step);
      bound = each.step;
      const std::int64_t length = axis_lengths(stage_.shape)[each.axes[0]];
      indices[each.axes[0]] = each.axes.size() == 1 ? coordinate : compute(Opcode::rem, coordinate, length);
      if (each.axes.size() == 2) indices[each.axes[1]] = compute(Opcode::div, coordinate, length);
    });
    if (is_idle != no_value) editor_.leave({is_idle});
    return indices;
  }

  void remove_bounds_check() {
    const BoundsCheck check = *find_bounds_check(*stage_.kernel, sites_.indices);
    Block& block = editor_.program().kernel().blocks[check.block];
    block.exit.reset();
    block.targets.clear();
    block.next = check.body;
  }

  // Whatever follows the thread's number is computed from it, and not from indices that were cut out of it.
  void simplify(Operation& operation, SitePosition position) {
    if (const auto found = sites_at_.find(position); found != sites_at_.end()) {
      const Site& site = *found->second;
      const auto line = sites_.line(site, numbering_.number);
      if (!line) return;
      operation.inputs[0] =
          editor_.address(site.pointer, !operation.form->space(), number_, line->stride, line->offset);
      operation.inputs[1] = editor_.integer(0);
      return;
    }
    const Form& form = *operation.form;
    if (form.category() != Category::compute || operation.guard || operation.results.size() != 1 ||
        operation.replaces_store || form.has(Modifier::cc) ||
        !stage_.kernel->is_temporary(operation.results[0])) {
      return;
    }
    const Value result = operation.results[0];
    const std::size_t size = size_of(stage_.kernel->values[result].type);
    const auto line = along(sites_.indices.bits(result), numbering_.number);
    if (!line || line->stride == 0 || (size != 4 && size != 8)) return;
    const std::int64_t offset = size == 4 ? static_cast<std::int32_t>(line->offset) : line->offset;
    std::vector<Operation> replacement;
    Builder(editor_.program(), replacement)
        .compute(Opcode::mad, {size == 4 ? Modifier::lo : Modifier::wide}, Type::s32,
                 {number_, editor_.integer(line->stride), editor_.integer(offset)});
    operation = std::move(replacement.back());
    operation.results = {result};
  }

  const Stage& stage_;
  const Numbering& numbering_;
  Sites sites_;
  StageEditor editor_;
  std::map<SitePosition, const Site*> sites_at_;
  Value number_ = no_value;
};

}  // namespace

Numbering number_threads(const Stage& stage, RowOrder order) {
  require_free_shape(stage);
  Sites sites = sites_of(stage);
  const std::optional<BoundsCheck> check = find_bounds_check(*stage.kernel, sites.indices);
  std::optional<Numbering> best;
  for (const Site& site : sites.all) {
    std::optional<Numbering> each = site.writes ? number_by(site, stage, check) : std::nullopt;
    if (each && (!best || each->number.constant < best->number.constant)) best = std::move(each);
  }
  for (const Site& site : sites.all) {
    if (order == RowOrder::of_stores || !best || best->is_dense) break;
    if (std::optional<Numbering> each = number_by(site, stage, check); each && each->is_dense)
      best = std::move(each);
  }
  if (!best) best = number_by(natural_steps(stage.shape), 0, stage.shape, check);
  if (!best) refuse(Obstacle::launch_shape, {}, "most of its threads have nothing to do");
  describe_pointers(*best, stage, sites, check);
  return *std::move(best);
}

Shape row_of(std::int64_t threads, std::uint32_t block) {
  return {{static_cast<std::uint32_t>((threads + block - 1) / block), 1, 1}, {block, 1, 1}};
}

Stage flattened(const Stage& stage, const Numbering& numbering, const Shape& row) {
  return Flattener(stage, numbering).run(row);
}

Value number_in_row(StageEditor& editor, const Shape& row) {
  Builder builder = editor.code();
  return builder.compute(Opcode::mad, {Modifier::lo}, Type::s32,
                         {builder.index(3), builder.integer(row.block[0]), builder.index(0)});
}

}  // namespace ptxbind::ir
