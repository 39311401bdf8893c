#include "ir/passes/fusion.hpp"

#include <utility>

#include "ir/analysis/preconditions.hpp"
#include "ir/passes/edits.hpp"

namespace ptxbind::ir {
namespace {

// A fused kernel holds an element of each array in registers.
constexpr std::size_t most_arrays = 24;

// The assembler's time grows faster than a kernel's length, and long kernels gain little from fusion.
constexpr std::size_t longest_kernel = 4000;

std::size_t length_of(const Operation& operation) {
  constexpr std::size_t exact_division = 16;  // the assembler expands it into branches and a call
  const Opcode opcode = operation.opcode();
  const bool divides =
      opcode == Opcode::div || opcode == Opcode::rem || opcode == Opcode::rcp || opcode == Opcode::sqrt;
  if (divides && !operation.form->has(Modifier::approx)) return exact_division;
  return opcode == Opcode::mov || opcode == Opcode::cvta || operation.form->space() == Space::param ? 0 : 1;
}

void require_no_printing(const Program& program) {
  for_each_operation(program, [&](const Operation& operation) {
    if (prints(program, operation)) refuse(Obstacle::output, program.place(operation), "it prints");
  });
}

Fusable analyze(const Stage& stage) {
  const Program& program = *stage.kernel;
  if (volume(stage.shape.grid) == 0 || volume(stage.shape.block) == 0)
    refuse(Obstacle::other, {}, "its launch is empty");
  require_block(program, stage.shape.block);
  const std::vector<Slot> slots = stage.pointer_slots();
  Fusable fusable{std::vector<AccessSet>(slots.size()), trace_accesses(program, slots)};
  require_lone_threads(program);
  require_no_printing(program);
  require_returning_callees(program);  // Every thread must get from the end of one stage to the next.
  Indices indices(program, stage.shape, stage.constants);
  find_footprints(fusable.accesses, slots, indices, stage.shape);
  for (const Access& access : fusable.accesses) {
    if (access.buffer >= slots.size()) {
      refuse(Obstacle::module_variable, program.place(*access.operation), "it uses the module variable {}",
             program.variables[access.buffer - slots.size()].name);
    }
    AccessSet& sum = fusable.pointers[access.buffer];
    const AccessSet before = std::exchange(sum, join(sum, access.set));
    if (sum != before && !stage.pointers[access.buffer].is_null &&
        dependence(sum, access.set) == Dependence::across_threads) {
      refuse_at(program, *access.operation, Obstacle::shared_element,
                "{} may touch what another thread writes");
    }
  }
  require_exposable(program);
  fusable.bounds_check = find_bounds_check(program, indices);
  fusable.length = length_of(program);
  return fusable;
}

}  // namespace

std::size_t length_of(const Program& program) {
  std::size_t length = 0;
  for_each_operation(program, [&](const Operation& operation) { length += length_of(operation); });
  return length;
}

Result<Fusable> as_fusable(const Stage& stage) {
  return attempt([&] { return analyze(stage); });
}

std::optional<Refusal> Fusion::add(const Stage& stage, const Fusable& fusable) {
  Result<Fusion> longer = attempt([&] {
    if (shape_ && stage.shape != *shape_) refuse(Obstacle::launch_shape, {}, "its grid or block differs");
    Fusion grown = *this;
    grown.shape_ = stage.shape;
    grown.length_ += fusable.length;
    grown.add_accesses(stage, fusable);
    grown.require_profit();
    grown.find_guards();
    return grown;
  });
  if (!longer) return longer.refusal();
  *this = *std::move(longer);
  return std::nullopt;
}

void Fusion::add_accesses(const Stage& stage, const Fusable& fusable) {
  for (const auto& [read, written] : stale_reads(fusable.pointers)) {
    const Binding& first = stage.pointers[read];
    const Binding& second = stage.pointers[written];
    if (!first.is_null && !second.is_null && first.buffer == second.buffer) {
      throw stale_read_refusal();
    }
  }
  for (std::size_t i = 0; i < stage.pointers.size(); ++i) {
    const Binding& pointer = stage.pointers[i];
    if (pointer.is_null || fusable.pointers[i].is_empty()) continue;
    AccessSet& sum = arrays_.try_emplace(pointer.identity, Array{pointer, {}}).first->second.set;
    if (dependence(sum, fusable.pointers[i]) == Dependence::across_threads) {
      refuse(Obstacle::shared_element, {}, "a thread would need an element that another thread writes");
    }
    sum = join(sum, fusable.pointers[i]);
  }
}

void Fusion::find_guards() {
  guards_.clear();
  for (auto first = arrays_.begin(); first != arrays_.end(); ++first) {
    for (auto second = std::next(first); second != arrays_.end(); ++second) {
      const Array& one = first->second;
      const Array& other = second->second;
      if (one.pointer.buffer != other.pointer.buffer || dependence(one.set, other.set) == Dependence::none)
        continue;
      const std::optional<ByteRange> span = one.set.span();
      const std::optional<ByteRange> other_span = other.set.span();
      if (!one.pointer.address || !other.pointer.address || !span || !other_span) {
        refuse(Obstacle::overlap, {}, "two slices of one buffer may overlap");
      }
      if (overlap(*span, *other_span,
                  static_cast<std::int64_t>(*other.pointer.address - *one.pointer.address)))
        refuse(Obstacle::overlap, {}, "two slices of one buffer overlap");
      guards_.push_back({{one.pointer.tag, span->first, span->second},
                         {other.pointer.tag, other_span->first, other_span->second}});
    }
  }
}

void Fusion::require_profit() const {
  if (arrays_.size() > most_arrays) refuse(Obstacle::size, {}, "the fused kernel would hold too many arrays");
  if (length_ > longest_kernel) refuse(Obstacle::size, {}, "the fused kernel would take too long to compile");
}

}  // namespace ptxbind::ir
