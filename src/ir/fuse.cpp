#include "ir/fuse.hpp"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "ir/analysis/arguments.hpp"
#include "ir/analysis/elementwise.hpp"
#include "ir/analysis/instructions.hpp"
#include "ir/analysis/symbols.hpp"
#include "ir/analysis/walk.hpp"
#include "ir/bake.hpp"
#include "ir/rewrite/edit.hpp"
#include "ir/rewrite/forward.hpp"

namespace ptxbind::ir {
namespace {

// The `if (i >= n) return` that a kernel begins with.
struct BoundsCheck {
  std::optional<std::size_t> position{};  // empty if there is none, or its condition is not understood
  Condition condition{};                  // with arguments named by their identity
};

struct Part {
  const Stage& stage;
  Elementwise analysis;
  BoundsCheck check{};
};

// Whether a thread that jumps to `position` does nothing more.
bool is_end(const Function& kernel, std::size_t position) {
  for (; position < kernel.body.size(); ++position) {
    const auto* next = std::get_if<Instruction>(&kernel.body[position]);
    if (next != nullptr) return category(*next) == Category::leave && !next->guard;
  }
  return true;
}

std::optional<std::size_t> find_early_exit(const Function& kernel) {
  for (std::size_t position = 0; position < kernel.body.size(); ++position) {
    if (std::holds_alternative<Label>(kernel.body[position])) break;
    const auto* instruction = std::get_if<Instruction>(&kernel.body[position]);
    if (instruction == nullptr) continue;
    const Category kind = category(*instruction);
    if (kind == Category::compute || (kind == Category::load && space_of(*instruction) == Space::param)) {
      continue;
    }
    const auto target =
        kind == Category::branch ? Symbols(kernel).label(instruction->operands[0].name) : std::nullopt;
    if (kind == Category::leave || (target && is_end(kernel, *target))) return position;
    break;
  }
  return std::nullopt;
}

BoundsCheck find_bounds_check(const Part& part) {
  const auto position = find_early_exit(entry(part.analysis.kernel));
  const auto& guards = part.analysis.facts.guards;
  if (!position || !guards.contains(*position)) return {};
  BoundsCheck check{position, guards.at(*position)};
  const std::vector<Binding>& scalars = part.stage.scalars;
  for (Comparison& test : check.condition) {
    for (std::optional<Slot>* argument : {&test.left.argument, &test.right.argument}) {
      if (!*argument) continue;
      const auto bound = std::find_if(scalars.begin(), scalars.end(), [&](const Binding& each) {
        return each.slot == *argument && each.size >= type_size(test.type);
      });
      if (bound == scalars.end()) return {};
      *argument = Slot{bound->identity, 0};
    }
  }
  return check;
}

std::vector<Part> analyze(std::span<const Stage> stages, const Shape& shape) {
  std::vector<Part> parts;
  for (const Stage& stage : stages) {
    std::vector<Slot> slots;
    for (const Binding& pointer : stage.pointers) slots.push_back(pointer.slot);
    auto analysis = attempt([&] { return analyze_elementwise(*stage.kernel, slots, shape); });
    if (!analysis) refuse("{}: {}", entry(*stage.kernel).name, analysis.reason());
    parts.push_back({stage, *std::move(analysis)});
    parts.back().check = find_bounds_check(parts.back());
  }
  return parts;
}

void require_no_stale_read(const Part& part) {
  std::map<std::uint32_t, Access> sums;
  for (std::size_t i = 0; i < part.stage.pointers.size(); ++i) {
    Access& sum = sums[part.stage.pointers[i].identity];
    sum.writes |= part.analysis.uses[i].access.writes;
    sum.may_read_stale |= part.analysis.uses[i].access.may_read_stale;
    if (sum.writes && sum.may_read_stale) {
      refuse("{} may read as read-only what it has just written", entry(part.analysis.kernel).name);
    }
  }
}

// The arrays by identity, still without their sites.
std::map<std::uint32_t, ArrayUse> find_arrays(const std::vector<Part>& parts, const Shape& shape) {
  std::map<std::uint32_t, ArrayUse> arrays;
  std::map<std::uint32_t, std::optional<Footprint>> owned;
  for (const Part& part : parts) {
    require_no_stale_read(part);
    for (std::size_t i = 0; i < part.stage.pointers.size(); ++i) {
      const PointerUse& use = part.analysis.uses[i];
      if (!use.access.reads && !use.access.writes) continue;
      const std::uint32_t identity = part.stage.pointers[i].identity;
      std::optional<Footprint>& own = owned.try_emplace(identity, use.own).first->second;
      own = own && use.own ? combine(*own, *use.own, shape) : std::nullopt;
      arrays[identity].is_written |= use.access.writes;
      if (own || !arrays[identity].is_written) continue;
      refuse("through parameter {} of {}, a thread may touch another's element of an array that is written",
             part.stage.pointers[i].slot.parameter, entry(part.analysis.kernel).name);
    }
  }
  return arrays;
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
  if (has_suffix(lower) && !has_suffix(higher)) refuse("{} and {} do not mix", lower.target, higher.target);
  fused.target = higher.target;
}

class Joiner {
 public:
  Joiner(std::map<std::uint32_t, ArrayUse> arrays, bool shares_check)
      : arrays_(std::move(arrays)), shares_check_(shares_check) {}

  void append(Part& part, std::uint32_t number) {
    Module& module = part.analysis.kernel;
    if (number == 0) fused_.kernel = {.version = module.version, .target = module.target};
    raise_target(fused_.kernel, module);
    set_names_apart(module, number);
    Function& stage = entry(module);
    share_arguments(stage, part.stage);
    note_sites(part, stage);
    for (std::uint32_t i = 0; i < stage.parameters.size(); ++i) {
      joined_.parameters.push_back(stage.parameters[i]);
      fused_.arguments.push_back({number, i});
    }
    append_body(part, stage, number);
    fused_.kernel.variables.insert(fused_.kernel.variables.end(), module.variables.begin(),
                                   module.variables.end());
    for (Function& callee : module.functions) {
      for_each<Instruction>(callee, [](Instruction& instruction) { instruction.source = {}; });
      if (!callee.is_kernel) fused_.kernel.functions.push_back(std::move(callee));
    }
  }

  Fused finish(const Shape& shape) && {
    std::vector<ArrayUse> arrays;
    for (auto& [identity, array] : arrays_) arrays.push_back(std::move(array));
    keep_in_registers(joined_, start_, arrays, shape);
    emit(joined_.body, "ret;");
    drop_unused_parameters();
    fused_.kernel.functions.push_back(std::move(joined_));
    make_loads_coherent(fused_.kernel);
    return std::move(fused_);
  }

 private:
  // Each load of a bound argument reads where the first such load does.
  void share_arguments(Function& kernel, const Stage& stage) {
    std::map<Slot, SharedArgument> bound;
    for (const Binding& each : stage.pointers) bound[each.slot] = {true, each.identity, each.size};
    for (const Binding& each : stage.scalars) bound[each.slot] = {false, each.identity, each.size};
    const ArgumentLoads loads(kernel);
    for_each<Instruction>(kernel, [&](Instruction& load) {
      const auto slot = loads.slot(load);
      const auto found = slot ? bound.find(*slot) : bound.end();
      if (found == bound.end() || std::get<2>(found->second) != type_size(source_type(load))) return;
      if (has_any(load, {"v2", "v4"})) return;
      load.operands[1] = first_loads_.try_emplace(found->second, load.operands[1]).first->second;
    });
  }

  void note_sites(const Part& part, const Function& stage) {
    for (const ElementAccess& access : part.analysis.accesses) {
      if (!access.bytes) continue;
      const Binding& pointer = part.stage.pointers[access.pointer];
      ArrayUse& array = arrays_.at(pointer.identity);
      if (array.sites.empty()) {
        const auto first = first_loads_.find({true, pointer.identity, 8});
        const Operand own{.name = stage.parameters.at(pointer.slot.parameter).name,
                          .value = pointer.slot.offset};
        const Operand& place = first == first_loads_.end() ? own : first->second;
        array.pointer = fmt::format("{}+{}", place.name, place.value);
      }
      array.sites.push_back({joined_.body.size() + access.position, *access.bytes});
    }
  }

  // Statement for statement, so that positions in the stage carry over.
  void append_body(const Part& part, Function& stage, std::uint32_t number) {
    const std::string next_stage = fmt::format("after_stage{}", number);
    for_each<Instruction>(stage, [&](Instruction& instruction) {
      instruction.source = {};
      if (category(instruction) != Category::leave) return;
      instruction = {.opcode = "bra", .operands = {{.name = next_stage}}, .guard = instruction.guard};
    });
    if (const auto position = part.check.position) {
      auto& check = std::get<Instruction>(stage.body[*position]);
      if (part.check.condition.empty() || (shares_check_ && number > 0)) {
        check = {.opcode = "mov",
                 .modifiers = {"pred"},
                 .operands = {{.name = check.guard->name},
                              {.kind = Operand::Kind::integer, .value = check.guard->negated ? 1 : 0}}};
      } else if (shares_check_) {
        check = {.opcode = "ret", .guard = check.guard};
        start_ = *position + 1;
      }
    }
    std::move(stage.body.begin(), stage.body.end(), std::back_inserter(joined_.body));
    joined_.body.emplace_back(Label{next_stage});
  }

  void drop_unused_parameters() {
    std::unordered_set<std::string> used;
    for_each<Instruction>(joined_, [&](const Instruction& instruction) {
      for_each_named(instruction.operands, [&](const Operand& operand) { used.insert(operand.name); });
    });
    const std::vector<Variable> parameters = std::exchange(joined_.parameters, {});
    const std::vector<ArgumentSource> sources = std::exchange(fused_.arguments, {});
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      if (!used.contains(parameters[i].name)) continue;
      joined_.parameters.push_back(parameters[i]);
      fused_.arguments.push_back(sources[i]);
    }
    if (argument_layout(joined_).size > argument_limit) {
      refuse("the arguments would pass {} bytes", argument_limit);
    }
  }

  using SharedArgument = std::tuple<bool, std::uint32_t, std::size_t>;  // is a pointer, identity, size

  std::map<std::uint32_t, ArrayUse> arrays_;
  bool shares_check_;
  std::map<SharedArgument, Operand> first_loads_;
  Function joined_{.name = "fused", .is_kernel = true, .is_defined = true, .linkage = Linkage::visible};
  std::size_t start_ = 0;  // after the shared bounds check
  Fused fused_;
};

}  // namespace

Result<Fused> fuse(std::span<const Stage> stages, const Shape& shape) {
  return attempt([&] {
    if (stages.empty()) refuse("there is nothing to fuse");
    std::vector<Part> parts = analyze(stages, shape);
    const auto has_same_check = [&](const Part& part) {
      return part.check.condition == parts[0].check.condition;
    };
    Joiner joiner(find_arrays(parts, shape), std::all_of(parts.begin(), parts.end(), has_same_check));
    for (std::uint32_t number = 0; number < parts.size(); ++number) joiner.append(parts[number], number);
    Fused fused = std::move(joiner).finish(shape);
    auto baked = bake(std::move(fused.kernel), {.block = shape.block, .grid = shape.grid});
    if (!baked) refuse("{}", baked.reason());
    fused.kernel = *std::move(baked);
    return fused;
  });
}

}  // namespace ptxbind::ir
