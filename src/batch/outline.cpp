#include "batch/outline.hpp"

#include <algorithm>
#include <cstring>
#include <map>

#include "batch/rewritable.hpp"

namespace ptxbind::detail {
namespace {

using Kind = NotedPointer::Kind;

/// Without `steadiness`, no integer is taken for constant.
void describe_launch(Task& task, const Note& note, const Run& run, Steadiness* steadiness) {
  const LoadedKernel& kernel = *note.kernel;
  task.ptx = kernel.ptx();
  task.symbol = kernel.symbol();
  task.runs_machine_code = kernel.runs_machine_code();
  const auto& parameters = kernel.signature().kernel().parameters;
  for (std::uint32_t i = 0; i < parameters.size(); ++i) {
    const std::size_t offset = note.offset + kernel.signature().offsets()[i];
    const std::uint32_t size = parameters[i].type.size;
    task.parameters.push_back({parameters[i].name, offset, size});
    const bool is_pointer =
        std::ranges::any_of(task.pointers, [&](const TaskPointer& p) { return p.noted.slot.parameter == i; });
    if (is_pointer || !is_integer(parameters[i].type) || steadiness == nullptr ||
        !steadiness->rely_on(offset, size))
      continue;
    ir::Constant& constant = task.constants.emplace_back(ir::Constant{.slot = {i, 0}, .size = size});
    std::memcpy(&constant.bits, run.bytes() + offset, size);
  }
  // Which pointers are null is part of the pattern, so these need no guard.
  for (const TaskPointer& pointer : task.pointers) {
    if (pointer.noted.kind == Kind::null) task.constants.push_back({.slot = pointer.noted.slot, .size = 8});
  }
}

bool may_alias(const TaskPointer& first, const TaskPointer& second) {
  return first.is_used() && second.is_used() &&
         (first.noted.kind == Kind::foreign || second.noted.kind == Kind::foreign ||
          first.region == second.region);
}

/// Each kernel is examined once, however often the run launches it.
class Examiner {
 public:
  void examine(Task& task) {
    std::vector<ir::Slot> slots;
    for (const TaskPointer& pointer : task.pointers) slots.push_back(pointer.noted.slot);
    auto known = known_.find({task.kernel, slots});
    if (known == known_.end()) {
      known = known_
                  .emplace(std::pair(task.kernel, slots),
                           examine_for_rewrites(task.ptx.get(), task.symbol, slots, task.runs_machine_code))
                  .first;
    }
    const Rewritable& kernel = known->second;
    for (std::size_t i = 0; i < kernel.effects.pointers.size(); ++i)
      task.pointers[i].access = kernel.effects.pointers[i];
    if (!kernel.effects.keeps_to_pointers()) task.barrier = kernel.refusal;
    task.has_output = kernel.effects.has_output;
    task.frozen = kernel.refusal;
    const auto overlaps = [&](const ir::StaleRead& pair) {
      return may_alias(task.pointers[pair.read], task.pointers[pair.written]);
    };
    if (task.frozen.empty() && std::ranges::any_of(ir::stale_reads(kernel.effects.pointers), overlaps))
      task.frozen = "it may read through the non-coherent cache what it has just written";
    if (task.frozen.empty()) task.alone = kernel.alone;
  }

 private:
  std::map<std::pair<std::uint64_t, std::vector<ir::Slot>>, Rewritable> known_;
};

class Dependencies {
 public:
  std::vector<std::uint32_t> add(const Task& task, std::uint32_t index) {
    std::vector<std::uint32_t> after;
    if (barrier_) after.push_back(*barrier_);
    if (!task.barrier.empty()) {
      for (std::uint32_t i = barrier_ ? *barrier_ + 1 : 0; i < index; ++i) after.push_back(i);
      barrier_ = index;
      regions_.clear();
    }
    for (const TaskPointer& pointer : task.pointers) {
      if (task.barrier.empty() && pointer.is_used()) use(pointer.region, pointer.access, index, after);
    }
    // Calls may share what we cannot see, such as the work area of one FFT plan, and may print.
    if (task.is_call || task.has_output) use(hidden_state, {.writes = true}, index, after);
    std::ranges::sort(after);
    after.erase(std::unique(after.begin(), after.end()), after.end());
    std::erase(after, index);
    return after;
  }

 private:
  static constexpr std::uint32_t hidden_state = UINT32_MAX;

  /// The latest task that wrote a region, and those that have read it since.
  using History = std::vector<std::pair<std::uint32_t, ir::AccessSet>>;

  void use(std::uint32_t region, const ir::AccessSet& access, std::uint32_t index,
           std::vector<std::uint32_t>& after) {
    History& history = regions_[region];
    for (const auto& [earlier, set] : history) {
      if (ir::dependence(set, access) != ir::Dependence::none) after.push_back(earlier);
    }
    if (access.writes) history.clear();
    history.emplace_back(index, access);
  }

  std::map<std::uint32_t, History> regions_;
  std::optional<std::uint32_t> barrier_;
};

}  // namespace

Outline outline_of(const Run& run, const Pattern& pattern, Steadiness& steadiness, bool bakes) {
  Outline outline;
  for (const Note& note : run.notes()) {
    Task& task = outline.tasks.emplace_back();
    task.is_call = note.kernel == nullptr;
    task.name = run.name_of(note);
    task.kernel = note.identity;
    task.shape = note.shape;
    for (std::uint32_t i = note.first_pointer; i < note.first_pointer + note.pointer_count; ++i) {
      const NotedPointer& noted = run.pointers()[i];
      const bool known = noted.kind == Kind::known;
      task.pointers.push_back({noted,
                               i,
                               known ? pattern.identity(i) : 0,
                               known ? pattern.region(i) : 0,
                               {true, noted.is_written}});
    }
    task.is_steady_call = task.is_call && steadiness.rely_on(note.offset, note.size);
    if (!task.is_call) describe_launch(task, note, run, bakes ? &steadiness : nullptr);
  }
  return outline;
}

void analyse(Outline& outline) {
  Examiner examiner;
  Dependencies dependencies;
  for (std::uint32_t i = 0; i < outline.tasks.size(); ++i) {
    Task& task = outline.tasks[i];
    if (!task.is_call) examiner.examine(task);
    const auto is_foreign = [](const TaskPointer& pointer) {
      return pointer.is_used() && pointer.noted.kind == Kind::foreign;
    };
    if (task.barrier.empty() && std::ranges::any_of(task.pointers, is_foreign)) {
      task.barrier = "it uses another library's memory, whose extent is unknown without device_span()";
    }
    task.after = dependencies.add(task, i);
  }
}

ir::Stage stage_of(const Outline& outline, std::uint32_t task) {
  const Task& launch = outline.tasks[task];
  ir::Stage stage{.kernel = launch.alone,
                  .shape = {launch.shape.grid, launch.shape.block},
                  .constants = launch.constants};
  for (const TaskPointer& pointer : launch.pointers) {
    ir::Binding& binding = stage.pointers.emplace_back(ir::Binding{.slot = pointer.noted.slot,
                                                                   .identity = pointer.identity,
                                                                   .buffer = pointer.region,
                                                                   .is_null = !pointer.is_used(),
                                                                   .tag = pointer.index});
    if (!outline.slices_move) binding.address = pointer.noted.address;
  }
  for (const TaskParameter& parameter : launch.parameters) stage.parameter_names.push_back(parameter.name);
  return stage;
}

}  // namespace ptxbind::detail
