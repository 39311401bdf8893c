// A value is *partial* if leaving out a round may change it. Each partial value is a maximum of a start and
// of other floats, so it is no NaN and not negative. The greatest of its values over the runs is then its
// value in a whole run, and that stays so through further maxima, copies, `abs` and an integer's maximum.
#include "ir/analysis/maxima.hpp"

#include <algorithm>
#include <set>

#include "ir/analysis/data_flow.hpp"
#include "ir/analysis/indices.hpp"
#include "ir/analysis/preconditions.hpp"

namespace ptxbind::ir {
namespace {

bool is_float_maximum(const Operation& operation) {
  return operation.form->spelling() == "max.f32" && operation.inputs.size() == 2;
}

bool is_shared_word(const Operation& operation, Opcode opcode) {
  const Form& form = *operation.form;
  return form.opcode() == opcode && form.space() == Space::shared && form.lanes() == 1 &&
         size_of(form.type()) == 4;
}

/// Whether leaving it out, or doing it twice, changes nothing but its results.
bool only_sets_results(const Operation& operation) {
  const Form& form = *operation.form;
  if (form.category() == Category::compute) return !form.has(Modifier::cc);
  return form.opcode() == Opcode::ld && form.space() && form.space() != Space::shared &&
         !form.has_any({Modifier::volatile_, Modifier::mmio, Modifier::relaxed, Modifier::acquire});
}

/// The inputs from `first` up to `end` may be partial, as the operation hands on one of them unchanged.
struct HandedOn {
  std::size_t first = 0, end = 0;
};

HandedOn handed_on(const Operation& operation) {
  const Opcode opcode = operation.opcode();
  if (is_atomic_maximum(operation) || is_shared_word(operation, Opcode::st)) return {2, 3};
  if (size_of(operation.form->type()) != 4) return {};
  if (is_float_maximum(operation) || opcode == Opcode::selp) return {0, 2};
  const bool is_move = opcode == Opcode::mov && operation.form->layout() == "ri";
  return {0, is_move || opcode == Opcode::shfl || operation.form->spelling() == "abs.f32" ? 1U : 0U};
}

class MaximaFinder {
 public:
  explicit MaximaFinder(const Program& program)
      : program_(program),
        kernel_(program.kernel()),
        arguments_(program),
        definitions_(find_definitions(program)),
        users_(program.values.size()) {}

  Maxima run() && {
    find_users();
    for (const Loop& loop : find_loops(ControlFlow(kernel_))) {
      if (loop.blocks.size() == 1) add_loop(loop.header);
    }
    find_partial_values();
    for_each_in_procedure(kernel_, [this](const Operation& operation) { check(operation); });
    for (const BlockId id : kernel_.layout) {
      for (const Phi& phi : kernel_.blocks[id].phis) {
        for (const Phi::Input& input : phi.inputs) {
          if (is_partial(phi.result)) require_ordered(input.value);
        }
      }
    }
    for (const MaximumLoop& loop : found_.loops) check_chains(loop);
    return std::move(found_);
  }

 private:
  bool is_partial(Value value) const { return partial_[value].bits != 0; }

  void find_users() {
    for (const BlockId id : kernel_.layout) {
      const Block& block = kernel_.blocks[id];
      for (const Phi& phi : block.phis) {
        for (const Phi::Input& input : phi.inputs) users_[input.value].insert(id);
      }
      for_each_in_block(block, [&](const Operation& operation) {
        for_each_use(operation, [&](Value value) { users_[value].insert(id); });
      });
    }
  }

  void add_loop(BlockId id) {
    const Block& block = kernel_.blocks[id];
    if (!block.exit || block.exit->opcode() != Opcode::bra) return;
    MaximumLoop loop{id};
    std::set<Value> needed{block.exit->guard.predicate};
    for (const Phi& phi : block.phis) {
      const Value next = std::ranges::find(phi.inputs, id, &Phi::Input::from)->value;
      const auto makes_next = [&](const Operation& each) {
        return is_float_maximum(each) && each.results[0] == next;
      };
      if (std::ranges::any_of(block.operations, makes_next)) {
        loop.maxima.push_back({phi.result, next});
      } else {
        needed.insert(next);
      }
    }
    if (loop.maxima.empty()) return;
    const auto is_needed = [&](Value value) {
      const bool is_used_later = users_[value].size() > users_[value].count(id);
      return value != no_value &&
             (needed.contains(value) ||
              (is_used_later && std::ranges::count(loop.maxima, value, &MaximumLoop::Maximum::after) == 0));
    };
    loop.is_counting.resize(block.operations.size());
    for (std::size_t i = block.operations.size(); i-- > 0;) {
      const Operation& operation = block.operations[i];
      loop.is_counting[i] =
          operation.category() == Category::hint || std::ranges::any_of(operation.results, is_needed);
      if (loop.is_counting[i]) for_each_use(operation, [&](Value value) { needed.insert(value); });
      const bool is_data = operation.category() == Category::load || operation.form->has_floats();
      if (operation.category() != Category::hint &&
          (!only_sets_results(operation) || (loop.is_counting[i] && is_data)))
        refuse_at(program_, operation, Obstacle::control_flow, "each round of its loop needs its {}");
    }
    found_.loops.push_back(std::move(loop));
  }

  void find_partial_values() {
    const DataFlow flow(program_);
    partial_.resize(flow.size());
    for (const MaximumLoop& loop : found_.loops) {
      for (const MaximumLoop::Maximum& maximum : loop.maxima) partial_[maximum.before] = {1};
    }
    flow.solve(partial_, [this](const Operation& operation) {
      return is_shared_word(operation, Opcode::ld) ? Flags{1} : any_input(operation, partial_);
    });
  }

  /// Refuses a value that takes a partial one's place, unless it may be a start.
  void require_ordered(Value value) {
    if (is_partial(value) || program_.kind(value) == ValueInfo::Kind::undefined) return;
    const auto [kind, type, bits] = program_.values[value];
    if ((kind == ValueInfo::Kind::float32 || kind == ValueInfo::Kind::integer) && bits >= 0 &&
        bits <= largest_ordered_float)
      return;
    if (const Operation* definition = definitions_[value]; definition != nullptr && !definition->guard) {
      if (definition->is_copy()) return require_ordered(definition->inputs[0]);
      const std::optional<Slot> slot = arguments_.slot(value);
      if (slot && size_of(definition->form->type()) == 4) {
        if (std::ranges::count(found_.starts, *slot) == 0) found_.starts.push_back(*slot);
        return;
      }
    }
    refuse(Obstacle::other, {}, "a maximum may start from a negative number");
  }

  void check_effect(const Operation& operation) const {
    const Category category = operation.category();
    const auto is_unused = [&](Value result) { return result == no_value || users_[result].empty(); };
    const bool only_waits = (operation.opcode() == Opcode::bar || operation.opcode() == Opcode::barrier) &&
                            operation.results.empty();
    if (category == Category::compute || category == Category::branch || category == Category::leave ||
        category == Category::hint || only_waits || operation.opcode() == Opcode::shfl ||
        only_sets_results(operation) || is_shared_word(operation, Opcode::ld) ||
        is_shared_word(operation, Opcode::st) ||
        (is_atomic_maximum(operation) && std::ranges::all_of(operation.results, is_unused)))
      return;
    refuse_at(program_, operation, Obstacle::other, "its {} cannot be repeated");
  }

  void check(const Operation& operation) {
    check_effect(operation);
    const auto [first, end] = handed_on(operation);
    bool is_misused = is_partial(operation.guard.predicate);
    for (std::size_t i = 0; i < operation.inputs.size(); ++i)
      is_misused |= is_partial(operation.inputs[i]) && (i < first || i >= end);
    if (is_misused) refuse_at(program_, operation, Obstacle::other, "its {} needs a whole maximum");

    const auto partial = [this](Value value) { return is_partial(value); };
    if (is_atomic_maximum(operation) ||
        (!is_shared_word(operation, Opcode::st) && std::ranges::none_of(operation.results, partial)))
      return;
    for (const Value fallback : operation.fallbacks) require_ordered(fallback);
    if (is_float_maximum(operation) && std::ranges::any_of(operation.inputs, partial)) return;
    if (first == end && !is_shared_word(operation, Opcode::ld))
      refuse_at(program_, operation, Obstacle::other, "its {} may replace a maximum");
    for (std::size_t i = first; i < end; ++i) require_ordered(operation.inputs[i]);
  }

  /// A round must do no more to each maximum than to add numbers of its own.
  void check_chains(const MaximumLoop& loop) const {
    for (const auto& [before, after] : loop.maxima) {
      for (Value link = after; link != before;) {
        const Operation* step = definitions_[link];
        if (step == nullptr || !is_float_maximum(*step) || step->guard ||
            is_partial(step->inputs[0]) == is_partial(step->inputs[1]))
          refuse(Obstacle::other, {}, "the maxima of its loop depend on each other");
        link = step->inputs[is_partial(step->inputs[0]) ? 0 : 1];
      }
    }
  }

  const Program& program_;
  const Procedure& kernel_;
  const ArgumentLoads arguments_;
  const std::vector<const Operation*> definitions_;
  std::vector<std::set<BlockId>> users_;  // of each value
  std::vector<Flags> partial_;
  Maxima found_;
};

}  // namespace

bool is_atomic_maximum(const Operation& operation) {
  const Form& form = *operation.form;
  return form.category() == Category::atomic && form.space() == Space::global && !form.has(Modifier::cta) &&
         (form.type() == Type::s32 || form.type() == Type::u32) &&
         std::ranges::count(form.words(), "max") != 0;
}

Maxima find_maxima(const Program& program) { return MaximaFinder(program).run(); }

}  // namespace ptxbind::ir
