#include "batch/drafting.hpp"

#include <algorithm>
#include <cstring>

#include "ir/fuse.hpp"
#include "ir/merge.hpp"
#include "ir/syntax/print.hpp"

namespace ptxbind::detail {
namespace {

/// `3 x copyunpad + addexchange`
std::string title_of(const Outline& outline, const std::vector<std::uint32_t>& tasks) {
  std::string title;
  for (auto first = tasks.begin(); first != tasks.end();) {
    const std::string& name = outline.tasks[*first].name;
    const auto last = std::find_if(first, tasks.end(),
                                   [&](std::uint32_t task) { return outline.tasks[task].name != name; });
    title +=
        (title.empty() ? "" : " + ") + (last - first > 1 ? fmt::format("{} x {}", last - first, name) : name);
    first = last;
  }
  return title;
}

std::string baked_remark(const Task& task, const std::vector<ir::Constant>& constants) {
  std::string remark = "baked: the launch shape";
  for (const ir::Constant& constant : constants) {
    const std::string member = constant.slot.offset != 0 ? fmt::format("+{}", constant.slot.offset) : "";
    remark += fmt::format(", {}{}={}", task.parameters[constant.slot.parameter].name, member, constant.bits);
  }
  return remark;
}

/// A step on its way through the passes.
class Drafter {
 public:
  Drafter(const Outline& outline, const Recipe& recipe, const std::vector<std::uint32_t>& tasks)
      : outline_(outline), recipe_(recipe), first_(outline.tasks[tasks.front()]) {
    step_.notes = tasks;
    step_.title = title_of(outline, tasks);
  }

  Draft single() && {
    if (!first_.alone) return {plain_step(outline_, step_.notes.front()), {}, {}};
    if (!first_.barrier.empty()) step_.remarks.push_back("keeps its place: " + first_.barrier);
    kernel_ = *first_.alone;
    bake();
    const ir::ArgumentLayout layout = lay_out();
    take_arguments(first_, layout, 0);
    return finish();
  }

  ir::Result<Draft> merged() && {
    std::vector<ir::Extents> grids;
    for (const std::uint32_t task : step_.notes) grids.push_back(outline_.tasks[task].shape.grid);
    const ir::StackedGrids stacked = *ir::stack_grids(grids);
    kernel_ = *first_.alone;
    const ir::ArgumentLayout each = ir::argument_layout(ir::entry(kernel_));
    bake();
    if (const std::string refusal = apply(ir::merge(kernel_, stacked.stacking, first_.shape.block));
        !refusal.empty()) {
      return ir::Refusal{"not merged: " + refusal};
    }
    step_.remarks.insert(step_.remarks.begin(), "merged");
    step_.grid = stacked.grid;
    const ir::ArgumentLayout layout = lay_out();
    for (std::size_t i = 0; i < step_.notes.size(); ++i)
      take_arguments(outline_.tasks[step_.notes[i]], each, i * each.stride());
    if (!stacked.table.empty()) {
      std::ranges::copy(std::as_bytes(std::span(stacked.table)), &step_.arguments.initial[layout.offsets[1]]);
    }
    return finish();
  }

  ir::Result<Draft> fused(Fusables& fusables) && {
    std::vector<ir::Stage> stages;
    for (const std::uint32_t task : step_.notes)
      stages.push_back(stage_of(outline_.tasks[task], *fusables[task]));
    auto fused = ir::fuse(stages, {first_.shape.grid, first_.shape.block});
    if (!fused) return ir::Refusal{"not fused: " + fused.reason()};
    step_.remarks.emplace_back("fused");
    kernel_ = std::move(fused->kernel);
    is_changed_ = true;
    const ir::ArgumentLayout layout = lay_out();
    for (std::size_t i = 0; i < fused->arguments.size(); ++i) {
      const auto [stage, parameter] = fused->arguments[i];
      const TaskParameter& source = outline_.tasks[step_.notes[stage]].parameters[parameter];
      step_.arguments.copies.push_back({source.offset, layout.offsets[i], source.size});
    }
    return finish();
  }

 private:
  static ir::Stage stage_of(const Task& task, const Fusable& fusable) {
    ir::Stage stage{.kernel = &fusable.baked};
    for (const TaskPointer& pointer : task.pointers) {
      // A null or unused pointer shares its memory with nothing.
      const std::uint32_t own_identity = UINT32_MAX - pointer.index;
      stage.pointers.push_back({pointer.noted.slot, pointer.is_used() ? pointer.identity : own_identity});
    }
    return stage;
  }

  std::string apply(ir::Result<ir::Module> rewritten) {
    if (!rewritten) return rewritten.reason();
    kernel_ = *std::move(rewritten);
    is_changed_ = true;
    return {};
  }

  /// Bakes what all of the step's launches have in common.
  void bake() {
    if (!recipe_.bake) return;
    ir::Constants constants{first_.constants, first_.shape.block, first_.shape.grid};
    for (const std::uint32_t index : step_.notes) {
      const Task& task = outline_.tasks[index];
      std::erase_if(constants.arguments, [&](const ir::Constant& constant) {
        return std::ranges::count(task.constants, constant) == 0;
      });
      if (outline_.grids_vary || task.shape.grid != first_.shape.grid) constants.grid.reset();
    }
    const std::string refusal = apply(ir::bake(kernel_, constants));
    step_.remarks.push_back(refusal.empty() ? baked_remark(first_, constants.arguments)
                                            : "not baked: " + refusal);
  }

  ir::ArgumentLayout lay_out() {
    ir::ArgumentLayout layout = ir::argument_layout(ir::entry(kernel_));
    step_.arguments.offsets = layout.offsets;
    step_.arguments.initial.resize(layout.size);
    return layout;
  }

  void take_arguments(const Task& task, const ir::ArgumentLayout& layout, std::size_t base) {
    auto& copies = step_.arguments.copies;
    for (std::size_t i = 0; i < task.parameters.size(); ++i) {
      const ArgumentCopy copy{task.parameters[i].offset, base + layout.offsets[i], task.parameters[i].size};
      // Neighbours that lie alike on both sides are one copy, padding and all.
      if (i > 0 && copy.from - copies.back().from == copy.to - copies.back().to) {
        copies.back().size = copy.from + copy.size - copies.back().from;
      } else {
        copies.push_back(copy);
      }
    }
  }

  Draft finish() {
    if (recipe_.signal) {
      const std::string refusal = apply(ir::allow_dependent_launch(kernel_, *recipe_.signal));
      step_.waits_itself = refusal.empty();
      step_.remarks.push_back(refusal.empty() ? "dependent launch" : "no dependent launch: " + refusal);
    }
    return {std::move(step_), is_changed_ ? ir::print(kernel_) : "", ir::entry(kernel_).name};
  }

  const Outline& outline_;
  const Recipe& recipe_;
  const Task& first_;
  Step step_;
  ir::Module kernel_;
  bool is_changed_ = false;
};

}  // namespace

Step plain_step(const Outline& outline, std::uint32_t task) {
  const Task& described = outline.tasks[task];
  Step step;
  step.notes = {task};
  step.title = described.name;
  step.is_inlined = described.is_steady_call && driver::api().cuStreamBeginCaptureToGraph;
  if (!described.barrier.empty()) step.remarks.push_back("keeps its place: " + described.barrier);
  if (!described.frozen.empty() && described.frozen != described.barrier)
    step.remarks.push_back("not rewritten: " + described.frozen);
  return step;
}

std::vector<Draft> draft(const Outline& outline, const Group& group, const Recipe& recipe,
                         Fusables& fusables) {
  std::vector<Draft> drafts;
  std::vector<std::string> remarks = group.remarks;
  if (group.kind != Group::Kind::single) {
    Drafter drafter(outline, recipe, group.tasks);
    auto whole =
        group.kind == Group::Kind::merged ? std::move(drafter).merged() : std::move(drafter).fused(fusables);
    if (whole) {
      drafts.push_back(*std::move(whole));
    } else {
      remarks = {whole.reason()};
    }
  }
  if (drafts.empty()) {
    for (const std::uint32_t task : group.tasks) drafts.push_back(Drafter(outline, recipe, {task}).single());
  }
  auto& first = drafts.front().step.remarks;
  first.insert(first.end(), remarks.begin(), remarks.end());
  return drafts;
}

}  // namespace ptxbind::detail
