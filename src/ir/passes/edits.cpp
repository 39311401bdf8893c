#include "ir/passes/edits.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "ir/analysis/accesses.hpp"
#include "ir/analysis/preconditions.hpp"
#include "ir/analysis/rounding.hpp"
#include "ir/ssa/builder.hpp"

namespace ptxbind::ir {

void require_exposable(const Program& program) {
  require_known_instructions(program);
  for (const Value local : program.kernel().locals) {
    const Variable& variable = *program.variable(local);
    if (variable.space == Space::reg) {
      refuse(Obstacle::other, {variable.line}, "it has the vector register {}", variable.name);
    }
  }
  for (const Procedure& callee : program.procedures) {
    if (&callee == &program.kernel()) continue;
    for_each_in_procedure(callee, [&](const Operation& operation) {
      for (const Value input : operation.inputs) {
        const ValueInfo& info = program.values[input];
        if (!info.is_axis()) continue;
        refuse(Obstacle::call, program.place(operation), "a function that it calls reads {}",
               axis_register(info.number, info.kind == ValueInfo::Kind::extent));
      }
    });
  }
  require_settled_rounding(program);
  require_settled_loops(program);
}

void expose(Candidate& candidate) {
  candidate.is_exposed = true;
  spell_roundings(candidate.program);
}

void spell_roundings(Program& program) {
  for_each_operation(program, [](Operation& operation) {
    if (is_bare(operation)) operation.form = operation.form->with(Modifier::rn);
  });
}

std::optional<Shape> known_shape(const Candidate& candidate, const Cluster& cluster) {
  const auto is_like_first = [&](const Chain& chain) { return chain[0].shape == cluster.chains[0][0].shape; };
  if (cluster.grids_vary || volume(candidate.block) == 0 ||
      !std::ranges::all_of(cluster.chains, is_like_first))
    return std::nullopt;
  return Shape{candidate.grid, candidate.block};
}

// All the stages run on one device, and their instructions mean the same for any target that it takes.
void raise_target(Module& fused, const Module& stage) {
  fused.version = std::max(fused.version, stage.version);
  const auto has_suffix = [](const Module& module) { return module.target.back() > '9'; };
  const auto rank = [&](const Module& module) {
    return std::tuple(target_number(module), has_suffix(module), module.target.ends_with('a'));
  };
  const Module& lower = rank(stage) < rank(fused) ? stage : fused;
  const Module& higher = &lower == &stage ? fused : stage;
  if (has_suffix(lower) && !has_suffix(higher)) {
    refuse(Obstacle::target, {}, "{} and {} do not mix", lower.target, higher.target);
  }
  fused.target = higher.target;
}

void fix_block(Program& program, const Extents& block) {
  std::vector<Directive>& directives = program.kernel().declaration.directives;
  std::erase_if(directives,
                [](const Directive& each) { return each.name == "maxntid" || each.name == "reqntid"; });
  directives.push_back(
      {"reqntid", {std::to_string(block[0]), std::to_string(block[1]), std::to_string(block[2])}});
}

void define_guarded_loads(Program& program) {
  Procedure& kernel = program.kernel();
  std::vector<std::vector<Value*>> kept_from(
      program.values.size());  // what each value may simply be a copy of
  std::vector<Value*> work;
  for (const BlockId id : kernel.layout) {
    for (Phi& phi : kernel.blocks[id].phis) {
      for (Phi::Input& input : phi.inputs) kept_from[phi.result].push_back(&input.value);
    }
    for (Operation& operation : kernel.blocks[id].operations) {
      if (operation.is_copy()) kept_from[operation.results[0]].push_back(operation.inputs.data());
      for (std::size_t i = 0; i < operation.fallbacks.size(); ++i)
        (operation.category() == Category::load ? work : kept_from[operation.results[i]])
            .push_back(&operation.fallbacks[i]);
    }
  }
  std::vector<Operation> zeros;
  Builder builder(program, zeros);
  while (!work.empty()) {
    Value& value = *work.back();
    work.pop_back();
    if (value == no_value) continue;
    std::ranges::copy(std::exchange(kept_from[value], {}), std::back_inserter(work));
    if (program.kind(value) != ValueInfo::Kind::undefined) continue;
    const Type type = program.values[value].type;
    if (size_of(type) == 1 || size_of(type) > 8)
      refuse(Obstacle::other, {}, "a guarded load sets a register of an unusual size");
    value = builder.move(program.add({ValueInfo::Kind::temporary, type}), builder.integer(0)).results[0];
  }
  if (zeros.empty()) return;
  const BlockId entry = prepend_block(kernel);
  kernel.blocks[entry].operations = std::move(zeros);
}

void make_loads_coherent(Program& program) {
  for_each_operation(program, [](Operation& operation) {
    if (is_incoherent(operation)) operation.form = operation.form->with_opcode(Opcode::ld, Modifier::nc);
  });
}

std::string unused_name(const Program& program, std::string name) {
  const auto has_name = [&](const Procedure& each) { return each.declaration.name == name; };
  while (std::ranges::count(program.variables, name, &Variable::name) > 0 ||
         std::ranges::any_of(program.procedures, has_name)) {
    name += '_';
  }
  return name;
}

Value add_parameter(Candidate& candidate, Variable parameter, ArgumentPlan plan) {
  Program& program = candidate.program;
  parameter.name = unused_name(program, parameter.name);
  parameter.space = Space::param;
  candidate.arguments.push_back(std::move(plan));
  const Value value = program.add(std::move(parameter));
  return program.kernel().parameters.emplace_back(value);
}

}  // namespace ptxbind::ir
