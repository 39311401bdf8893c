#include "ir/dependent_launch.hpp"

#include <algorithm>

#include "ir/analysis/preconditions.hpp"
#include "ir/rewrite/edit.hpp"

namespace ptxbind::ir {
namespace {

constexpr int first_target_with_independent_threads = 70;
constexpr int first_target_with_dependent_launch = 90;
constexpr Version first_version_with_dependent_launch{7, 8};

// The assembler keeps a warp's threads in step for old targets only, so threads that talk may depend on it.
void require_independent_threads(const Flow& flow, const std::string& target) {
  for (const Flow::Step& step : flow.steps()) {
    const Instruction& instruction = *step.instruction;
    const bool communicates = step.category == Category::cooperative || step.category == Category::fence ||
                              instruction.has("volatile") || space_of(instruction) == Space::shared;
    if (communicates) {
      refuse("its {} may rely on the warps of {} running in step", describe(instruction), target);
    }
  }
}

// Indices and addresses can be worked out while the predecessor still runs. Floating-point arithmetic stays
// in one piece behind the wait, so that the assembler contracts it as before.
bool may_precede_wait(const Statement& statement) {
  if (std::holds_alternative<Variable>(statement)) return true;
  const auto* instruction = std::get_if<Instruction>(&statement);
  if (instruction == nullptr) return false;
  if (category(*instruction) == Category::load) return space_of(*instruction) == Space::param;
  return category(*instruction) == Category::compute && !is_floating(source_type(*instruction));
}

}  // namespace

Result<Module> allow_dependent_launch(Module kernel, Signal signal) {
  return attempt([&] {
    const int target = target_number(kernel);
    {
      const Flow flow(kernel);
      require_known_instructions(flow);
      require_plain_special_registers(flow);
      if (target < first_target_with_independent_threads) require_independent_threads(flow, kernel.target);
    }
    if (target < first_target_with_dependent_launch) kernel.target = "sm_90";
    kernel.version = std::max(kernel.version, first_version_with_dependent_launch);
    make_loads_coherent(kernel);  // the wait does not hold back the others

    std::vector<Statement>& body = entry(kernel).body;
    body.insert(std::find_if_not(body.begin(), body.end(), may_precede_wait),
                Instruction{.opcode = "griddepcontrol", .modifiers = {"wait"}});
    if (signal == Signal::early) {
      body.insert(body.begin(), Instruction{.opcode = "griddepcontrol", .modifiers = {"launch_dependents"}});
    }
    return std::move(kernel);
  });
}

}  // namespace ptxbind::ir
