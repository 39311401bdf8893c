#include "ir/analysis/load_knowledge.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "ir/analysis/arguments.hpp"
#include "ir/analysis/origins.hpp"

namespace ptxbind::ir {
namespace {

std::vector<Slot> wide_argument_slots(const Program& program) {
  const ArgumentLoads loads(program);
  std::set<Slot> slots;
  for_each_in_procedure(program.kernel(), [&](const Operation& operation) {
    for (const Value result : operation.results) {
      const std::optional<Slot> slot = loads.slot(result);
      if (slot && size_of(operation.form->type()) == 8) slots.insert(*slot);
    }
  });
  return {slots.begin(), slots.end()};
}

class LoadSurvey {
 public:
  LoadSurvey(const Program& program, const ControlFlow& flow)
      : program_(program), origins_(trace_origins(program, wide_argument_slots(program))) {
    const std::vector<bool> repeats = may_repeat(flow);
    const std::vector<BlockId>& order = flow.dominators.order();
    std::size_t time = 0;
    for (std::size_t i = 0; i < order.size(); ++i) {
      // All that a run of loops does counts as happening at once.
      if (i == 0 || !repeats[order[i]] || !repeats[order[i - 1]]) ++time;
      for (const Operation& operation : program.kernel().blocks[order[i]].operations) {
        time += repeats[order[i]] ? 0 : 1;
        note(operation, time, repeats[order[i]]);
      }
    }
  }

  std::vector<LoadKnowledge> knowledge() const {
    std::vector<LoadKnowledge> all(program_.values.size());
    for (const auto& [load, time] : loads_) {
      Traffic related = anywhere_;
      for (const std::uint32_t buffer : origins_[load->base()].buffers) {
        const Traffic& own = by_buffer_.at(buffer);
        related = {related.loads + own.loads, std::min(related.first_store, own.first_store)};
      }
      if (related.first_store <= time) continue;
      for (const Value result : load->results)
        all[result] = related.loads > 1 ? LoadKnowledge::equality : LoadKnowledge::nothing;
    }
    all[no_value] = LoadKnowledge::anything;
    return all;
  }

 private:
  struct Traffic {
    std::size_t loads = 0;
    std::size_t first_store = SIZE_MAX;
  };

  void note(const Operation& operation, std::size_t time, bool repeats) {
    const Category category = operation.category();
    if (category == Category::call) anywhere_.first_store = std::min(anywhere_.first_store, time);
    const bool is_load = category == Category::load;
    if ((!is_load && category != Category::store && category != Category::atomic) ||
        operation.form->space().value_or(Space::global) != Space::global) {
      return;
    }
    const auto add_to = [&](Traffic& traffic) {
      if (is_load) traffic.loads += repeats ? 2 : 1;
      if (!is_load) traffic.first_store = std::min(traffic.first_store, time);
    };
    const Origin& origin = origins_[operation.base()];
    if (!origin.is_traced()) return add_to(anywhere_);
    for (const std::uint32_t buffer : origin.buffers) add_to(by_buffer_[buffer]);
    if (operation.opcode() == Opcode::ld && !origin.may_be_private && !origin.may_be_table)
      loads_.emplace_back(&operation, time);
  }

  const Program& program_;
  std::vector<Origin> origins_;
  std::map<std::uint32_t, Traffic> by_buffer_;
  Traffic anywhere_;
  std::vector<std::pair<const Operation*, std::size_t>> loads_;  // with their times
};

}  // namespace

std::vector<LoadKnowledge> find_load_knowledge(const Program& program, const ControlFlow& flow) {
  return LoadSurvey(program, flow).knowledge();
}

}  // namespace ptxbind::ir
