#include "ir/passes/independence.hpp"

namespace ptxbind::ir {
namespace {

// Slices may move, and only the distance between their spans is checked at each launch.
Apart require_apart(const PointerUse& one, const PointerUse& other) {
  const std::optional<ByteRange> span = one.set->span();
  const std::optional<ByteRange> other_span = other.set->span();
  if (!span || !other_span || !one.pointer.address || !other.pointer.address ||
      overlap(*span, *other_span, static_cast<std::int64_t>(*other.pointer.address - *one.pointer.address))) {
    refuse(Obstacle::overlap, {}, "two slices of one buffer may overlap");
  }
  return {{one.pointer.tag, span->first, span->second},
          {other.pointer.tag, other_span->first, other_span->second}};
}

}  // namespace

std::vector<AccessSet> find_access_sets(const Stage& stage) {
  const Program& program = *stage.kernel;
  if (const Operation* output = find_output(program))
    refuse(Obstacle::output, program.place(*output), "it must print in order");
  const std::vector<Slot> slots = stage.pointer_slots();
  std::vector<Access> accesses = trace_accesses(program, slots);
  Indices indices(program, stage.shape, stage.constants);
  find_footprints(accesses, slots, indices, stage.shape);
  std::vector<AccessSet> sets(slots.size());
  for (const Access& access : accesses) {
    if (access.buffer >= sets.size())
      refuse(Obstacle::module_variable, program.place(*access.operation), "it uses a module variable");
    sets[access.buffer] = join(sets[access.buffer], access.set);
  }
  return sets;
}

std::vector<Apart> require_independent(std::span<const PointerUse> first,
                                       std::span<const PointerUse> second) {
  std::vector<Apart> guards;
  for (const PointerUse& one : first) {
    for (const PointerUse& other : second) {
      if (one.pointer.buffer != other.pointer.buffer || (!one.set->writes && !other.set->writes)) continue;
      if (one.pointer.identity != other.pointer.identity) {
        guards.push_back(require_apart(one, other));
      } else if (may_conflict(*one.set, *other.set)) {
        refuse(Obstacle::shared_element, {}, "one may write bytes that the other uses");
      }
    }
  }
  return guards;
}

}  // namespace ptxbind::ir
