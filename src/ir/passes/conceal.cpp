// Keeps the assembler from simplifying a kernel's arithmetic with what the other passes have shown it.
//
// Where data is computed from an exposed value, a multiple of zero is first added to the value's bits. The
// zero is an argument, so no assembler can know it, and each value has its own odd factor, so no two seem
// equal. It costs one integer instruction. Addresses, bounds and branches keep the plain value.
//
// In a kernel whose arithmetic depends on dead code, none may die: its conditions are concealed too, and each
// store that fusion took away, or that the assembler might, leaves one that never happens.
#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "ir/analysis/exposure.hpp"
#include "ir/analysis/indices.hpp"
#include "ir/analysis/overwritten_stores.hpp"
#include "ir/analysis/preconditions.hpp"
#include "ir/analysis/rounding.hpp"
#include "ir/passes/edits.hpp"
#include "ir/ssa/builder.hpp"

namespace ptxbind::ir {
namespace {

// Large, so that a product with it may reach every bit of a 64-bit value.
constexpr std::int64_t first_factor = 0x9E3779B1;

class Concealer {
 public:
  Concealer(Candidate& candidate, Exposure::Equality equality)
      : candidate_(candidate), program_(candidate.program), exposure_(program_, equality) {}

  // How many values it would conceal, roughly.
  std::size_t cost() const {
    std::unordered_set<Value> values;
    for_each_in_procedure(program_.kernel(), [&](const Operation& operation) {
      for (std::size_t i = 0; i < operation.inputs.size(); ++i) {
        if (must_conceal(operation, i)) values.insert(operation.inputs[i]);
      }
    });
    return values.size();
  }

  void run() {
    find_doubtful_divisions();
    const bool keeps_dead_code = exposure_.depends_on_dead_code();
    const auto overwritten =
        keeps_dead_code ? find_overwritten_stores(program_) : std::unordered_set<const Operation*>();
    for (const BlockId id : exposure_.control_flow().dominators.order()) {
      Block& block = program_.kernel().blocks[id];
      Builder builder(program_, block.operations);
      for (Operation& operation : std::exchange(block.operations, {})) {
        if (keeps_dead_code && !operation.is_added) conceal_conditions(builder, operation, id);
        if (keeps_dead_code && operation.replaces_store) add_use(builder, operation.inputs[0]);
        if (overwritten.contains(&operation) && !operation.is_added) {
          for (const Value value : std::span(operation.inputs).subspan(2)) add_use(builder, value);
        }
        for (std::size_t i = 0; i < operation.inputs.size(); ++i) {
          if (must_conceal(operation, i))
            operation.inputs[i] = concealed(builder, operation, operation.inputs[i], id);
        }
        builder.add(std::move(operation));
      }
      if (keeps_dead_code && block.exit) conceal_conditions(builder, *block.exit, id);
    }
    if (opening_.empty()) return;
    const BlockId entry = prepend_block(program_.kernel());
    program_.kernel().blocks[entry].operations = std::move(opening_);
  }

 private:
  struct Copy {
    BlockId block = no_block;
    Value value = no_value;
  };

  // The GPU and the assembler have different answers for a division by zero.
  void find_doubtful_divisions() {
    std::optional<Indices> indices;
    for_each_in_procedure(program_.kernel(), [&](const Operation& operation) {
      if ((operation.opcode() != Opcode::div && operation.opcode() != Opcode::rem) ||
          is_arithmetic(operation))
        return;
      if (!indices) indices.emplace(program_);
      const auto divisor = indices->exact(operation.input(1), operation.form->type());
      if (!divisor || indices->range(*divisor).low < 1) doubtful_.insert(operation.results[0]);
    });
  }

  bool must_conceal(const Operation& operation, std::size_t index) const {
    const Value value = operation.inputs[index];
    if (size_of(program_.values[value].type) == 0 || !exposure_.is_exposed(value)) return false;
    const Form& form = *operation.form;
    switch (form.category()) {
      case Category::compute:
        if (exposure_.passes_on(operation, value)) return false;
        if (exposure_.computes_data(operation) || doubtful_.contains(operation.results[0])) return true;
        return exposure_.is_forwarded(value) && !operation.is_added && form.opcode() != Opcode::mov &&
               form.opcode() != Opcode::selp;
      case Category::atomic:
        return index >= 2 && form.has_floats();
      case Category::store:  // callees are left as they are, so nothing exposed may reach them
        return index >= 2 && program_.procedures.size() > 1 && form.space() != Space::global;
      default:
        return form.category() == Category::call;
    }
  }

  void conceal_conditions(Builder& builder, Operation& operation, BlockId block) {
    const auto conceal = [&](Value& value) {
      if (exposure_.is_exposed(value)) value = concealed(builder, operation, value, block);
    };
    conceal(operation.guard.predicate);
    if (operation.opcode() == Opcode::selp && operation.inputs.size() == 3) conceal(operation.inputs[2]);
    if (operation.opcode() == Opcode::brx && !operation.inputs.empty()) conceal(operation.inputs[0]);
  }

  void load_zero() {
    if (!opening_.empty()) return;
    Builder builder(program_, opening_);
    zero_ = builder.load(Space::param, Type::u32,
                         add_parameter(candidate_, {.name = "zero", .type = "u32"}, {}), 0);
  }

  Value concealed(Builder& builder, const Operation& user, Value value, BlockId block) {
    Copy& copy = copies_[value];
    if (copy.block != no_block && exposure_.control_flow().dominators.dominates(copy.block, block))
      return copy.value;
    const std::size_t size = size_of(program_.values[value].type);
    if (size == 1 || size > 8)
      refuse_at(program_, user, Obstacle::other, "{} reads a register of an unusual size");
    load_zero();
    const std::int64_t factor =
        factors_.try_emplace(exposure_.source(value), first_factor + 2 * std::ssize(factors_)).first->second;
    const Value bits = builder.move(builder.temporary(size), value).results[0];
    if (size == 0) {
      const Value never =
          builder.compute(Opcode::setp, {Modifier::eq}, Type::u32, {zero_, builder.integer(factor)});
      copy = {block, builder.compute(Opcode::xor_, {}, Type::pred, {bits, never})};
    } else if (size == 2) {
      const Value zero = builder.convert(builder.temporary(2), Type::u16, zero_, Type::u32).results[0];
      copy = {block, builder.compute(Opcode::mad, {Modifier::lo}, Type::u16,
                                     {zero, builder.integer(factor & 0xFFFF), bits})};
    } else {
      copy = {block, builder.compute(Opcode::mad, {size == 8 ? Modifier::wide : Modifier::lo}, Type::u32,
                                     {zero_, builder.integer(factor), bits})};
    }
    return copy.value;
  }

  // A store that never happens. In shared memory it is in the way of no global load.
  void add_use(Builder& builder, Value value) {
    const std::size_t size = size_of(program_.values[value].type);
    if (!program_.is_temporary(value)) return;
    load_zero();
    if (never_ == no_value) {
      Builder opening(program_, opening_);
      never_ = opening.compute(Opcode::setp, {Modifier::ne}, Type::u32, {zero_, opening.integer(0)});
    }
    // Each has its own address, or the assembler would drop all but the last.
    builder.store(Space::shared, bits_type(size), {value}, zero_, 16 * stores_++).guard = {never_};
  }

  Candidate& candidate_;
  Program& program_;
  const Exposure exposure_;
  std::unordered_set<Value> doubtful_;  // the results of divisions
  std::vector<Operation> opening_;
  Value zero_ = no_value;
  Value never_ = no_value;
  std::int64_t stores_ = 0;
  std::unordered_map<Value, std::int64_t> factors_;
  std::unordered_map<Value, Copy> copies_;
};

bool wants_conceal(const Candidate& candidate, const Cluster& /*cluster*/) { return candidate.is_exposed; }

std::string apply_conceal(Candidate& candidate, const Cluster& /*cluster*/) {
  Concealer early(candidate, Exposure::Equality::concealed_at_once);
  Concealer late(candidate, Exposure::Equality::concealed_late);
  (late.cost() < early.cost() ? late : early).run();
  define_guarded_loads(candidate.program);
  return {};
}

}  // namespace

extern const Pass conceal_pass{.name = "conceal",
                               .failure = "not rewritten",
                               .is_optional = false,
                               .is_wanted = wants_conceal,
                               .apply = apply_conceal};

}  // namespace ptxbind::ir
