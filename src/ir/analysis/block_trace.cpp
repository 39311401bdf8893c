#include "ir/analysis/block_trace.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "ir/analysis/bounds_check.hpp"
#include "ir/analysis/known_integers.hpp"
#include "ir/analysis/preconditions.hpp"

namespace ptxbind::ir {
namespace {

constexpr std::size_t most_traced_steps = 400'000;
constexpr int deepest_earlier_formula = 24;

class BlockTracer {
 public:
  BlockTracer(const Program& program, std::uint32_t threads, SitePosition start)
      : program_(program), kernel_(program.kernel()), definitions_(find_definitions(program)), start_(start) {
    for (std::uint32_t number = 0; number < threads; ++number) threads_.push_back({number, start});
  }

  BlockTrace run() && {
    for (Thread& thread : threads_) recall_stores(thread);
    for (; !threads_.empty(); ++trace_.barriers) {
      uses_.clear();
      std::erase_if(threads_, [&](Thread& thread) { return !run_to_barrier(thread); });
      const auto waits_elsewhere = [&](const Thread& thread) {
        return thread.position != threads_[0].position;
      };
      if (std::ranges::any_of(threads_, waits_elsewhere))
        refuse(Obstacle::cooperation, {}, "its threads wait at different barriers");
    }
    --trace_.barriers;
    return std::move(trace_);
  }

 private:
  using Kind = Formula::Kind;
  using Place = std::pair<Value, std::uint64_t>;  // a shared variable, and bytes into it

  struct Thread {
    std::uint32_t number;
    SitePosition position;
    std::unordered_map<Value, FormulaId> registers{};
  };

  // Of one cell since the last barrier.
  struct Use {
    std::uint32_t thread;
    bool is_shared = false;
    bool is_written = false;
  };

  FormulaId add(Formula formula) {
    trace_.formulas.push_back(std::move(formula));
    return trace_.formulas.size() - 1;
  }

  FormulaId read(Thread& thread, Value value, int depth = 0) {
    if (const auto known = thread.registers.find(value); known != thread.registers.end())
      return known->second;
    const auto [kind, type, number] = program_.values[value];
    const Variable* variable = program_.variable(value);
    const Operation* definition = definitions_[value];
    Formula formula{.kind = Kind::earlier, .value = value, .thread = thread.number};
    if (kind == ValueInfo::Kind::integer) {
      formula = {.bits = static_cast<std::uint64_t>(number)};
    } else if (kind == ValueInfo::Kind::index && number < 3) {
      formula = {.bits = number == 0 ? thread.number : 0};
    } else if (variable != nullptr && variable->space == Space::shared) {
      formula = {.value = value};
    } else if (definition != nullptr && !definition->guard && depth < deepest_earlier_formula) {
      formula = number_of(*definition, read_inputs(thread, *definition, depth + 1)).value_or(formula);
    }
    return thread.registers[value] = add(std::move(formula));
  }

  std::vector<FormulaId> read_inputs(Thread& thread, const Operation& operation, int depth = 0) {
    std::vector<FormulaId> inputs;
    for (const Value input : operation.inputs) inputs.push_back(read(thread, input, depth));
    return inputs;
  }

  // A variable's address is not known, so it may only be copied or added to.
  std::optional<Formula> number_of(const Operation& operation, std::span<const FormulaId> inputs) const {
    std::vector<std::uint64_t> bits;
    Value variable = no_value;
    for (const FormulaId id : inputs) {
      const Formula& input = trace_.formulas[id];
      const bool is_summand = operation.is_copy() || operation.opcode() == Opcode::add ||
                              (operation.opcode() == Opcode::sub && bits.empty()) ||
                              (operation.opcode() == Opcode::mad && bits.size() == 2);
      if (input.kind != Kind::number || (input.value != no_value && (variable != no_value || !is_summand)))
        return std::nullopt;
      variable = std::max(variable, input.value);
      bits.push_back(input.bits);
    }
    const std::optional<std::uint64_t> result = evaluate_integer(operation, bits);
    return result ? std::optional(Formula{.value = variable, .bits = *result}) : std::nullopt;
  }

  bool passes(Thread& thread, const Operation& operation) {
    if (!operation.guard) return true;
    const Formula& condition = trace_.formulas[read(thread, operation.guard.predicate)];
    if (condition.kind != Kind::number)
      refuse_at(program_, operation, Obstacle::control_flow,
                "its {} depends on more than the thread's index");
    return ((condition.bits & 1) != 0) != operation.guard.negated;
  }

  std::optional<Place> place_of(Thread& thread, const Operation& access) {
    const Formula& base = trace_.formulas[read(thread, access.base())];
    if (base.kind != Kind::number || base.value == no_value) return std::nullopt;
    return Place{base.value, static_cast<std::uint32_t>(base.bits + *program_.integer(access.offset()))};
  }

  // A register that has just been stored is as good as its cell.
  void recall_stores(Thread& thread) {
    std::map<Place, const Operation*> stores;
    for (const Operation& operation :
         std::span(kernel_.blocks[start_.first].operations).first(start_.second)) {
      if (only_computes(operation) || operation.category() == Category::load ||
          operation.form->space() == Space::global)
        continue;
      const bool is_simple = operation.opcode() == Opcode::st && operation.form->space() == Space::shared &&
                             !operation.guard && operation.form->lanes() == 1;
      const std::optional<Place> place = is_simple ? place_of(thread, operation) : std::nullopt;
      if (place) {
        require_whole_cell(operation, *place);
        stores[*place] = &operation;
      } else {
        stores.clear();
      }
    }
    for (const auto& [place, store] : stores) {
      const Value stored = store->input(2);
      if (size_of(program_.values[stored].type) == trace_.cell_bytes &&
          trace_.formulas[read(thread, stored)].kind == Kind::earlier)
        thread.registers[stored] = add({.kind = Kind::cell, .value = place.first, .bits = place.second});
    }
  }

  void require_whole_cell(const Operation& access, const Place& place) {
    const std::size_t size = size_of(access.form->type());
    if (trace_.cell_bytes == 0) trace_.cell_bytes = size;
    if ((size != 4 && size != 8) || size != trace_.cell_bytes || place.second % size != 0)
      refuse_at(program_, access, Obstacle::cooperation, "its {} is not of one whole cell of 4 or 8 bytes");
  }

  void access_cells(Thread& thread, const Operation& access) {
    std::optional<Place> place = place_of(thread, access);
    const bool writes = access.category() == Category::store;
    if (!place || trace_.barriers == 0)
      refuse_at(program_, access, Obstacle::cooperation, "its {} depends on more than the thread's index");
    require_whole_cell(access, *place);
    for (const Value data : writes ? std::span(access.inputs).subspan(2) : std::span(access.results)) {
      Use& use = uses_.try_emplace(*place, Use{thread.number}).first->second;
      use.is_shared |= use.thread != thread.number;
      use.is_written |= writes;
      if ((use.is_shared && use.is_written) || size_of(program_.values[data].type) != trace_.cell_bytes)
        refuse_at(program_, access, Obstacle::cooperation,
                  "no barrier parts its {} from another thread's use");
      if (writes) {
        cells_[*place] = read(thread, data);
      } else {
        if (!cells_.contains(*place))
          cells_[*place] = add({.kind = Kind::cell, .value = place->first, .bits = place->second});
        thread.registers[data] = cells_[*place];
      }
      place->second += trace_.cell_bytes;
    }
  }

  void execute(Thread& thread, const Operation& operation) {
    const Category category = operation.category();
    if (!passes(thread, operation)) {
      for (std::size_t i = 0; i < operation.results.size(); ++i) {
        const FormulaId kept = read(thread, operation.fallbacks[i]);
        thread.registers[operation.results[i]] = kept;
      }
      return;
    }
    if (operation.opcode() == Opcode::pragma) return;
    if (operation.form->space() == Space::shared &&
        (category == Category::load || category == Category::store))
      return access_cells(thread, operation);
    const bool is_effect = operation.form->space() == Space::global &&
                           (category == Category::store || category == Category::atomic);
    if ((!is_effect && !only_computes(operation)) || operation.results.size() > 1 ||
        operation.form->has(Modifier::cc))
      refuse_at(program_, operation, Obstacle::cooperation, "it has {} among its barriers");
    std::vector<FormulaId> inputs = read_inputs(thread, operation);
    const std::optional<Formula> number = number_of(operation, inputs);
    const bool only_copies =
        !number && operation.is_copy() && program_.is_temporary(operation.inputs[0]) && !operation.is_added;
    const FormulaId result =
        only_copies
            ? inputs[0]
            : add(number.value_or(Formula{
                  .kind = Kind::result, .thread = thread.number, .operation = &operation, .inputs = inputs}));
    if (is_effect) trace_.effects.push_back(result);
    if (!operation.results.empty()) thread.registers[operation.results[0]] = result;
  }

  void enter(Thread& thread, BlockId next) {
    std::vector<std::pair<Value, FormulaId>> joined;
    for (const Phi& phi : kernel_.blocks[next].phis)
      joined.emplace_back(
          phi.result,
          read(thread, std::ranges::find(phi.inputs, thread.position.first, &Phi::Input::from)->value));
    for (const auto& [result, formula] : joined) thread.registers[result] = formula;
    thread.position = {next, 0};
  }

  // False once the thread has left.
  bool run_to_barrier(Thread& thread) {
    while (++steps_ < most_traced_steps) {
      const Block& block = kernel_.blocks[thread.position.first];
      if (thread.position.second < block.operations.size()) {
        const Operation& operation = block.operations[thread.position.second++];
        if (is_block_barrier(program_, operation)) return true;
        execute(thread, operation);
      } else if (!block.exit || !passes(thread, *block.exit)) {
        enter(thread, block.next);
      } else if (block.exit->category() == Category::branch) {
        enter(thread, block.targets[0]);
      } else if (block.exit->category() == Category::leave) {
        return false;
      } else {
        refuse_at(program_, *block.exit, Obstacle::control_flow, "it has {} among its barriers");
      }
    }
    refuse(Obstacle::size, {}, "its threads work together for too long to follow");
  }

  const Program& program_;
  const Procedure& kernel_;
  std::vector<const Operation*> definitions_;
  SitePosition start_;
  std::vector<Thread> threads_;  // that have not left
  std::map<Place, FormulaId> cells_;
  std::map<Place, Use> uses_;
  std::size_t steps_ = 0;
  BlockTrace trace_;
};

}  // namespace

bool is_block_barrier(const Program& program, const Operation& operation) {
  const std::string spelling = operation.opcode() == Opcode::bar || operation.opcode() == Opcode::barrier
                                   ? operation.form->spelling()
                                   : "";
  return (spelling == "bar.sync" || spelling == "barrier.sync") && !operation.guard &&
         operation.inputs.size() == 1 && program.integer(operation.inputs[0]) == 0;
}

BlockTrace trace_block(const Program& program, std::uint32_t threads, SitePosition start) {
  if (std::ranges::count_if(program.variables, is_dynamic_shared) > 1)
    refuse(Obstacle::cooperation, {}, "it has several names for its dynamic shared memory");
  return BlockTracer(program, threads, start).run();
}

}  // namespace ptxbind::ir
