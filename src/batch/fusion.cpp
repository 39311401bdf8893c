#include "batch/fusion.hpp"

#include <algorithm>

namespace ptxbind::detail {

namespace {
// A fused kernel holds an element of each array in registers.
constexpr std::size_t most_arrays = 24;
}  // namespace

ir::Result<Fusable> as_fusable(const Task& task) {
  if (!task.alone) return ir::Refusal{task.frozen};
  if (!task.barrier.empty()) return ir::Refusal{task.barrier};
  std::vector<ir::Slot> slots;
  for (const TaskPointer& pointer : task.pointers) slots.push_back(pointer.noted.slot);
  // A null pointer stays an argument: baked, the access that it guards would seem to come from no pointer.
  std::vector<ir::Constant> integers = task.constants;
  std::erase_if(integers,
                [&](const ir::Constant& constant) { return std::ranges::count(slots, constant.slot) != 0; });
  auto baked = ir::bake(*task.alone, {.arguments = integers});
  if (!baked) baked = *task.alone;
  auto uses = ir::footprints(*baked, slots, {task.shape.grid, task.shape.block});
  if (!uses) return ir::Refusal{uses.reason()};
  return Fusable{*std::move(baked), *std::move(uses)};
}

Window FusedRun::window_of(const Use& use) const {
  Window window{use.pointer.index, use.own->begin, use.own->end};
  for (std::size_t axis = 0; axis < use.own->strides.size(); ++axis) {
    const std::int64_t extent = axis < 3 ? shape_.block[axis] : shape_.grid[axis - 3];
    const std::int64_t span = use.own->strides[axis] * (extent - 1);
    (span < 0 ? window.begin : window.end) += span;
  }
  return window;
}

std::optional<std::string> FusedRun::add(const Task& task, const Fusable& fusable) {
  auto uses = uses_;
  for (std::size_t i = 0; i < task.pointers.size(); ++i) {
    const TaskPointer& pointer = task.pointers[i];
    const auto& [access, own] = fusable.uses[i];
    if (!pointer.is_used() || !(access.reads || access.writes)) continue;
    const auto [entry, is_new] = uses.try_emplace(pointer.identity, Use{pointer, false, own});
    Use& use = entry->second;
    if (!is_new) use.own = use.own && own ? ir::combine(*use.own, *own, shape_) : std::nullopt;
    use.written = use.written || access.writes;
    if (use.written && !use.own) return "a thread would need an element that another thread writes";
  }
  if (uses.size() > most_arrays) return "the fused kernel would hold too many arrays";

  std::vector<Apart> guards;
  for (auto first = uses.begin(); first != uses.end(); ++first) {
    for (auto second = std::next(first); second != uses.end(); ++second) {
      const Use& one = first->second;
      const Use& other = second->second;
      if (one.pointer.region != other.pointer.region || !(one.written || other.written)) continue;
      if (slices_move_ || !one.own || !other.own) return "two slices of one buffer may overlap";
      const Apart& apart = guards.emplace_back(Apart{window_of(one), window_of(other)});
      if (apart.first.at(one.pointer.noted.address).overlaps(apart.second.at(other.pointer.noted.address))) {
        return "two slices of one buffer overlap, counting every thread of the grid";
      }
    }
  }
  uses_ = std::move(uses);
  guards_ = std::move(guards);
  return {};
}

}  // namespace ptxbind::detail
