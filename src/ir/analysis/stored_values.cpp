#include "ir/analysis/stored_values.hpp"

#include <map>
#include <utility>

#include "ir/analysis/symbols.hpp"

namespace ptxbind::ir {
namespace {

using Step = Flow::Step;
using Value = Flow::Value;

// Shared and global memory are each a chain of values: all that may have been stored there so far.
class Forwarding {
 public:
  explicit Forwarding(Flow& flow) : flow_(flow), symbols_(flow.kernel()), steps_(flow.steps()) {}

  void add_local() {
    const Value stored = flow_.add_value();
    for (const Step& step : steps_) {
      const Space space = space_of(*step.instruction).value_or(Space::local);
      if (space == Space::local) connect(step, stored, stored);
      // A callee may take its parameter's address.
      if (space == Space::param && step.category == Category::store) {
        flow_.add_copy(step, step.inputs, {stored});
      }
    }
  }

  void add_chain(Space space) {
    const Value in_callees = flow_.add_value();
    const std::map<std::size_t, Value> at_labels = make_label_values();
    auto next_label = at_labels.begin();
    Value stored = flow_.add_value();
    for (const Step& step : steps_) {
      const Instruction& instruction = *step.instruction;
      const bool is_in_space = space_of(instruction).value_or(space) == space;
      if (!step.function->is_kernel) {
        if (is_in_space) connect(step, in_callees, in_callees);
        continue;
      }
      for (; next_label != at_labels.end() && next_label->first < step.position; ++next_label) {
        flow_.add_copy(step, {std::exchange(stored, next_label->second)}, {next_label->second});
      }
      if (is_one_of(instruction.opcode, {"bar", "barrier"}) && !instruction.guard) {
        stored = flow_.add_value();
      } else if (step.category == Category::branch) {
        if (const auto target = symbols_.label(instruction.operands[0].name)) {
          flow_.add_copy(step, {stored}, {at_labels.at(*target)});
        }
      } else if (step.category == Category::call) {
        flow_.add_copy(step, {std::exchange(stored, in_callees)}, {in_callees});
      } else if (is_in_space) {
        const Value after = step.category == Category::store ? flow_.add_value() : stored;
        connect(step, std::exchange(stored, after), after);
      }
    }
  }

 private:
  // By the position of each label that a branch goes to.
  std::map<std::size_t, Value> make_label_values() {
    std::map<std::size_t, Value> values;
    for (const Step& step : steps_) {
      if (!step.function->is_kernel || step.category != Category::branch) continue;
      if (const auto target = symbols_.label(step.instruction->operands[0].name)) {
        values.emplace(*target, flow_.add_value());
      }
    }
    return values;
  }

  void connect(const Step& step, Value before, Value after) {
    if (step.category == Category::store) {
      std::vector<Value> inputs = step.inputs;
      inputs[0] = before;  // in place of the address
      flow_.add_copy(step, inputs, {after});
    } else if (step.category == Category::load && !is_incoherent(*step.instruction) &&
               !step.instruction->has("volatile")) {
      flow_.add_copy(step, {before}, step.outputs);
    }
  }

  Flow& flow_;
  Symbols symbols_;
  std::vector<Step> steps_;  // as they were before any copy was added
};

}  // namespace

Flow flow_through_memory(const Module& kernel) {
  Flow flow(kernel);
  Forwarding forwarding(flow);
  forwarding.add_local();
  forwarding.add_chain(Space::shared);
  forwarding.add_chain(Space::global);
  return flow;
}

}  // namespace ptxbind::ir
