#include "ir/analysis/effects.hpp"

#include <map>

#include "ir/analysis/accesses.hpp"
#include "ir/ssa/lift.hpp"

namespace ptxbind::ir {
namespace {

Effects unknown_effects(std::size_t pointers, const Refusal& reason) {
  return {.pointers = std::vector(pointers, AccessSet{true, true, true}), .unknown = reason};
}

}  // namespace

Effects effects(const Program& program, std::span<const Slot> pointers) {
  const auto accesses = attempt([&] { return trace_accesses(program, pointers); });
  if (!accesses) return unknown_effects(pointers.size(), accesses.refusal());
  Effects found{.pointers = std::vector<AccessSet>(pointers.size()),
                .has_output = find_output(program) != nullptr};
  std::map<std::size_t, AccessSet> variables;
  for (const Access& access : *accesses) {
    const bool is_pointer = access.buffer < pointers.size();
    AccessSet& set = is_pointer ? found.pointers[access.buffer] : variables[access.buffer - pointers.size()];
    set = join(set, access.set);
  }
  for (const auto& [number, set] : variables)
    found.variables.push_back({program.variables[number].name, set});
  return found;
}

Effects effects(const Index& index, std::string_view kernel, std::span<const Slot> pointers) {
  const Result<Program> program = lift(index, kernel);
  return program ? effects(*program, pointers) : unknown_effects(pointers.size(), program.refusal());
}

}  // namespace ptxbind::ir
