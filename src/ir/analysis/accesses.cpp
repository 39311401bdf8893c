#include "ir/analysis/accesses.hpp"

#include <algorithm>
#include <unordered_set>

#include "ir/analysis/origins.hpp"
#include "ir/analysis/preconditions.hpp"
#include "ir/analysis/symbols.hpp"
#include "ir/result.hpp"

namespace ptxbind::ir {
namespace {

void require_defined_callees(const Flow& flow) {
  std::unordered_set<std::string_view> defined;
  for (const Function* function : flow.closure().functions) {
    if (function->is_defined) defined.insert(function->name);
  }
  for (const Flow::Step& step : flow.steps()) {
    if (step.category != Category::call) continue;
    const std::string& callee = callee_of(*step.instruction).name;
    if (!defined.contains(callee)) refuse("it calls {} (line {})", callee, step.instruction->line);
  }
}

// Work before and after such a kernel may be what the other side waits for, or protects.
void require_no_signal(const Instruction& instruction, Category category) {
  bool may_signal = has_any(instruction, {"volatile", "cv", "mmio", "acquire", "release", "acq_rel", "sys"});
  if (category != Category::atomic) may_signal = may_signal || instruction.has("relaxed");
  if (category == Category::fence) may_signal = true;
  if (may_signal && !instruction.has("cta")) {
    refuse("it may synchronise with other kernels or the host through {}", describe(instruction));
  }
}

// No statement before the returned position can run after the kernel's first store.
std::size_t start_of_stores(const Flow& flow, const std::vector<PointerAccess>& accesses) {
  const Function& kernel = flow.kernel();
  std::size_t start = kernel.body.size();
  for (const PointerAccess& each : accesses) {
    if (each.access.writes) start = std::min(start, each.step->function == &kernel ? each.step->position : 0);
  }
  const Symbols symbols(kernel);
  for (std::size_t i = flow.steps().size(); i-- > 0;) {
    const Flow::Step& step = flow.steps()[i];
    if (step.function != &kernel || step.position < start) continue;
    if (step.category == Category::jump_table) return 0;
    if (step.category != Category::branch) continue;
    start = std::min(start, symbols.label(step.instruction->operands[0].name).value_or(0));
  }
  return start;
}

void mark_stale_reads(const Flow& flow, std::vector<PointerAccess>& accesses) {
  const std::size_t start = start_of_stores(flow, accesses);
  if (start == flow.kernel().body.size()) return;
  for (PointerAccess& each : accesses) {
    const Flow::Step& step = *each.step;
    each.access.may_read_stale =
        is_incoherent(*step.instruction) && (step.function != &flow.kernel() || step.position >= start);
  }
}

Flow::Value address_value(const Flow::Step& step) {
  return step.input(step.instruction->opcode == "cp" ? 1 : 0);
}

}  // namespace

std::vector<PointerAccess> trace_accesses(const Flow& flow, std::span<const Slot> pointers) {
  require_defined_callees(flow);
  require_no_state(flow.closure());
  require_known_instructions(flow);
  require_plain_special_registers(flow);
  const std::vector<Origin> origins = trace_origins(flow, pointers);
  std::vector<PointerAccess> accesses;
  for (const Flow::Step& step : flow.steps()) {
    const Instruction& instruction = *step.instruction;
    if (step.category == Category::fence) require_no_signal(instruction, step.category);
    const Access access{.reads = step.category == Category::load || step.category == Category::atomic,
                        .writes = step.category == Category::store || step.category == Category::atomic};
    if (!access.reads && !access.writes) continue;
    const auto space = space_of(instruction);
    if (space == Space::shared || space == Space::local || space == Space::param) continue;
    const Origin& origin = origins[address_value(step)];
    if (!origin.is_traced()) {
      refuse("the address of {} may not come from a pointer argument", describe(instruction));
    }
    if (origin.may_be_table && access.writes) {
      refuse("{} may write to a module variable", describe(instruction));
    }
    if (origin.pointers.empty()) continue;
    require_no_signal(instruction, step.category);
    accesses.push_back({&step, origin.pointers, access});
  }
  mark_stale_reads(flow, accesses);
  return accesses;
}

std::vector<Access> summarize(std::span<const PointerAccess> accesses, std::size_t count) {
  std::vector<Access> sums(count);
  for (const PointerAccess& each : accesses) {
    for (const std::uint32_t pointer : each.pointers) {
      sums[pointer].reads |= each.access.reads;
      sums[pointer].writes |= each.access.writes;
      sums[pointer].may_read_stale |= each.access.may_read_stale;
    }
  }
  return sums;
}

}  // namespace ptxbind::ir
