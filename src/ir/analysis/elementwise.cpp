#include "ir/analysis/elementwise.hpp"

#include <unordered_set>

#include "ir/analysis/accesses.hpp"
#include "ir/analysis/arguments.hpp"
#include "ir/analysis/walk.hpp"
#include "ir/rewrite/edit.hpp"
#include "ir/rounding.hpp"

namespace ptxbind::ir {
namespace {

// They would end the stretch of straight code in which the bounds check is looked for.
void remove_unused_labels(Function& kernel) {
  std::unordered_set<std::string> targets;
  for_each<Instruction>(kernel, [&](const Instruction& instruction) {
    if (category(instruction) == Category::branch) targets.insert(instruction.operands[0].name);
  });
  std::erase_if(kernel.body, [&](const Statement& statement) {
    const auto* label = std::get_if<Label>(&statement);
    return label != nullptr && !targets.contains(label->name);
  });
}

void require_lone_threads(const Flow& flow) {
  for (const Flow::Step& step : flow.steps()) {
    const Instruction& instruction = *step.instruction;
    const bool is_access = step.category == Category::load || step.category == Category::store;
    if (step.category == Category::cooperative || step.category == Category::atomic ||
        step.category == Category::fence || space_of(instruction) == Space::shared ||
        (is_access && !is_one_of(instruction.opcode, {"ld", "ldu", "st"})) ||
        (is_access && has_any(instruction, {"volatile", "relaxed", "acquire", "release"}))) {
      refuse("its threads work together through {}", describe(instruction));
    }
    const bool is_in_callee = step.function != &flow.kernel();
    if (step.category == Category::trap || (is_in_callee && instruction.opcode == "exit") ||
        (!is_in_callee && step.category == Category::jump_table)) {
      refuse("fusion cannot follow its {}", describe(instruction));
    }
  }
  for (const Flow::Symbol& symbol : flow.symbols()) {
    const bool is_shared = symbol.variable != nullptr && symbol.variable->space == Space::shared;
    if (is_shared || symbol.name == "%dynamic_smem_size") refuse("it uses shared memory");
  }
}

std::int64_t bytes_moved(const Instruction& access) {
  const std::size_t lanes = access.has("v8") ? 8 : access.has("v4") ? 4 : access.has("v2") ? 2 : 1;
  return static_cast<std::int64_t>(lanes * type_size(source_type(access)));
}

std::optional<Footprint> bytes_of(const PointerAccess& access, const AffineFacts& facts,
                                  const Slot& pointer) {
  const Flow::Step& step = *access.step;
  const auto found = facts.addresses.find(step.position);
  if (!step.function->is_kernel || found == facts.addresses.end()) return std::nullopt;
  const Affine& address = found->second;
  const std::int64_t size = bytes_moved(*step.instruction);
  if (address.argument != pointer || size == 0) return std::nullopt;
  return Footprint{address.strides, address.constant, address.constant + size};
}

}  // namespace

Elementwise analyze_elementwise(Module kernel, std::span<const Slot> pointers, const Shape& shape) {
  if (volume(shape.grid) == 0 || volume(shape.block) == 0) refuse("its launch is empty");
  Function& function = entry(kernel);
  fix_block(function, shape.block);
  split_argument_loads(function);
  remove_unused_labels(function);
  Elementwise result{.facts = evaluate_affine(function, shape)};
  {
    const Flow flow(kernel);
    const std::vector<PointerAccess> accesses = trace_accesses(flow, pointers);
    require_lone_threads(flow);
    for (const Access& sum : summarize(accesses, pointers.size())) result.uses.push_back({sum});
    std::vector<bool> is_seen(pointers.size());
    for (const PointerAccess& access : accesses) {
      for (const std::uint32_t pointer : access.pointers) {
        const auto bytes = bytes_of(access, result.facts, pointers[pointer]);
        result.accesses.push_back({pointer, bytes, access.step->position});
        PointerUse& use = result.uses[pointer];
        const auto so_far = is_seen[pointer] ? use.own : bytes;
        use.own = so_far && bytes ? combine(*so_far, *bytes, shape) : std::nullopt;
        is_seen[pointer] = true;
        if (use.own || !use.access.writes) continue;
        refuse("{} may touch what another thread writes", describe(*access.step->instruction));
      }
    }
  }
  pin_rounding(kernel);
  result.kernel = std::move(kernel);
  return result;
}

}  // namespace ptxbind::ir
