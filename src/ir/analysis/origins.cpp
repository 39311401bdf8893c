#include "ir/analysis/origins.hpp"

#include <algorithm>
#include <map>

#include "ir/analysis/arguments.hpp"
#include "ir/analysis/data_flow.hpp"
#include "ir/index.hpp"

namespace ptxbind::ir {
namespace {

// Bounds how often a fact can change, and so the time.
constexpr std::size_t most_buffers_in_a_value = 32;

Origin number() { return {.may_be_number = true}; }

Origin sum(Origin left, const Origin& right) {
  const bool may_be_number = left.may_be_number && right.may_be_number;
  left.join(right);
  left.may_be_number = may_be_number;
  return left;
}

// The distance between two addresses is a number, but it remembers both: a + (b - a) leads to b.
Origin difference(const Origin& left, const Origin& right) {
  Origin result = sum(left, right);
  result.may_be_number = left.may_be_number || right.has_address();
  result.is_scrambled = result.is_scrambled || (left.may_be_number && right.has_address());
  return result;
}

class Tracer {
 public:
  Tracer(const Program& program, std::span<const Slot> pointers)
      : program_(program), loads_(program), origins_(program.values.size()), pointer_count_(pointers.size()) {
    for (std::uint32_t i = 0; i < pointers.size(); ++i) indices_[pointers[i]].push_back(i);
  }

  std::vector<Origin> run() && {
    using Kind = ValueInfo::Kind;
    for (Value value = 0; value < origins_.size(); ++value) {
      const Kind kind = program_.kind(value);
      if (kind != Kind::temporary && kind != Kind::undefined && kind != Kind::variable)
        origins_[value] = number();
    }
    for_each_operation(program_, [&](const Operation& operation) { seed(operation); });
    DataFlow flow(program_);
    flow.follow_calls();
    flow.solve(origins_, [&](const Operation& operation) { return result_of(operation); });
    return std::move(origins_);
  }

 private:
  bool is_in_memory(Value value) const {
    return program_.variable(value) != nullptr && program_.variable(value)->space != Space::reg;
  }

  bool loads_argument(const Operation& operation) const {
    return operation.category() == Category::load &&
           std::ranges::any_of(operation.results,
                               [&](Value result) { return loads_.slot(result).has_value(); });
  }

  void seed(const Operation& operation) {
    if (loads_argument(operation)) return seed_arguments(operation);
    if (operation.category() == Category::call || passes_call_value(program_, operation)) return;
    for (const Value input : operation.inputs) {
      if (!is_in_memory(input)) continue;
      const Variable& variable = *program_.variable(input);
      if (has_state(variable)) {
        origins_[input].buffers = {
            static_cast<std::uint32_t>(pointer_count_ + program_.values[input].number)};
        continue;
      }
      const bool is_table = variable.space == Space::global || variable.space == Space::constant;
      // Once a call's parameter has an address, anything may be stored there.
      origins_[input].join({.may_be_private = !is_table,
                            .may_be_table = is_table,
                            .may_be_number = variable.space == Space::param});
    }
  }

  void seed_arguments(const Operation& load) {
    for (const Value result : load.results) {
      if (result == no_value) continue;
      const auto slot = size_of(load.form->type()) == 8 ? loads_.slot(result) : std::nullopt;
      const auto found = slot ? indices_.find(*slot) : indices_.end();
      origins_[result].join(found == indices_.end() ? number() : Origin{.buffers = found->second});
    }
  }

  Origin operand(const Operation& operation, std::size_t index) const {
    Origin origin = origins_[operation.input(index)];
    if (is_in_memory(operation.input(index))) origin.may_be_number = false;
    return origin;
  }

  // What arithmetic of no particular kind makes of the first `count` inputs.
  Origin mixture(const Operation& operation, std::size_t count) const {
    Origin result = number();
    for (std::size_t i = 0; i < count; ++i) {
      const Origin& input = origins_[operation.input(i)];
      result.is_scrambled = result.is_scrambled || input.is_scrambled || input.has_address();
    }
    return result;
  }

  // Masks and flags in the low bits align an address, or take its misalignment.
  Origin masked(const Operation& operation) const {
    constexpr std::int64_t low_bits = 4096;
    if (const auto mask = program_.integer(operation.input(1))) {
      const bool is_low = *mask >= 0 && *mask < low_bits;
      const bool is_high = *mask < 0 && *mask >= -low_bits;
      if (operation.opcode() == Opcode::and_ ? is_high : is_low) return operand(operation, 0);
      if (operation.opcode() == Opcode::and_ && is_low) return number();
    }
    return mixture(operation, operation.inputs.size());
  }

  Origin result_of(const Operation& operation) const {
    const Form& form = *operation.form;
    const Opcode opcode = form.opcode();
    if (form.category() == Category::load) return loads_argument(operation) ? Origin{} : number();
    if (form.category() == Category::atomic || form.category() == Category::call || opcode == Opcode::set ||
        opcode == Opcode::setp || opcode == Opcode::isspacep) {
      return number();
    }
    if (opcode == Opcode::cvta && form.space() != Space::global && form.space() != Space::constant) {
      return {.may_be_private = true};
    }
    if (opcode == Opcode::selp || opcode == Opcode::slct) {
      Origin either = operand(operation, 0);
      either.join(operand(operation, 1));
      return either;
    }
    const bool is_scalar = form.layout().find_first_of("{<") == std::string::npos;
    if (is_scalar && (opcode == Opcode::mov || opcode == Opcode::cvta)) return operand(operation, 0);
    const bool is_wide = (size_of(form.type()) == 8 && is_integer(form.type())) || form.has(Modifier::wide);
    if (is_wide && form.layout().find_first_not_of("ri") == std::string::npos) {
      if (opcode == Opcode::add) return sum(operand(operation, 0), operand(operation, 1));
      if (opcode == Opcode::sub) return difference(operand(operation, 0), operand(operation, 1));
      if (opcode == Opcode::mad) return sum(mixture(operation, 2), operand(operation, 2));
      if (opcode == Opcode::and_ || opcode == Opcode::or_) return masked(operation);
    }
    return mixture(operation, operation.inputs.size());
  }

  const Program& program_;
  ArgumentLoads loads_;
  std::map<Slot, std::vector<std::uint32_t>> indices_;
  std::vector<Origin> origins_;
  std::size_t pointer_count_;
};

// Follows the bits of the pointers, whole or in pieces, through registers and the kernel's own memory.
// An `Origin` would lose them: it only has to know where an access may lead.
class AddressBits {
 public:
  AddressBits(const Program& program, std::span<const Slot> pointers)
      : pointers_(pointers), arguments_(program), origins_(trace_origins(program, pointers)) {
    DataFlow flow(program);
    flow.follow_calls();
    const Value own_memory = flow.add_node();
    holds_.resize(flow.size());
    for (const Slot pointer : pointers) holds_[program.kernel().parameters.at(pointer.parameter)] = {1};
    for_each_operation(program, [&](const Operation& operation) {
      for (const Value result : operation.results)
        holds_[result].bits |= is_part_of_pointer(operation, result);
      if (!may_reach_own_memory(operation)) return;
      for (const Value value : stored_by(operation)) flow.add_copy(value, own_memory);
      for (const Value result : operation.results) flow.add_copy(own_memory, result);
    });
    flow.solve(holds_, [&](const Operation& operation) { return result_of(operation); });
  }

  bool are_stored_by(const Operation& operation) const {
    return operation.form->space().value_or(Space::global) == Space::global &&
           std::ranges::any_of(stored_by(operation), [&](Value value) { return holds_[value].bits != 0; });
  }

 private:
  static std::span<const Value> stored_by(const Operation& operation) {
    constexpr std::size_t address_inputs = 2;
    const bool stores = operation.category() == Category::store || operation.category() == Category::atomic;
    return std::span(operation.inputs).subspan(stores ? address_inputs : operation.inputs.size());
  }

  bool is_part_of_pointer(const Operation& load, Value result) const {
    const std::optional<Slot> slot = arguments_.slot(result);
    return slot && std::ranges::any_of(pointers_, [&](Slot pointer) {
             return pointer.parameter == slot->parameter &&
                    slot->offset < pointer.offset + sizeof(std::uint64_t) &&
                    pointer.offset < slot->offset + size_of(load.form->type());
           });
  }

  bool may_reach_own_memory(const Operation& operation) const {
    const Category category = operation.category();
    if (category != Category::load && category != Category::store && category != Category::atomic)
      return false;
    const auto space = operation.form->space();
    const Origin& origin = origins_[operation.base()];
    return space ? space == Space::shared || space == Space::local
                 : origin.may_be_private || !origin.is_traced();
  }

  Flags result_of(const Operation& operation) const {
    const Opcode opcode = operation.opcode();
    const bool only_moves = opcode == Opcode::mov || opcode == Opcode::selp;
    if (opcode == Opcode::setp || (operation.form->has_floats() && !only_moves)) return {};
    if (operation.category() != Category::load && operation.category() != Category::atomic)
      return any_input(operation, holds_);
    // A parameter that is read through its address may give any of its members.
    const auto has_slot = [&](Value result) { return arguments_.slot(result).has_value(); };
    const bool reads_any_member = operation.form->space() == Space::param
                                      ? std::ranges::none_of(operation.results, has_slot)
                                      : may_reach_own_memory(operation);
    return reads_any_member ? holds_[operation.base()] : Flags{};
  }

  std::span<const Slot> pointers_;
  ArgumentLoads arguments_;
  std::vector<Origin> origins_;
  std::vector<Flags> holds_;
};

}  // namespace

bool Origin::join(const Origin& other) {
  if (is_scrambled) return false;  // nothing more is worth knowing
  Origin joined{.may_be_private = may_be_private || other.may_be_private,
                .may_be_table = may_be_table || other.may_be_table,
                .may_be_number = may_be_number || other.may_be_number};
  std::ranges::set_union(buffers, other.buffers, std::back_inserter(joined.buffers));
  joined.is_scrambled = other.is_scrambled || joined.buffers.size() > most_buffers_in_a_value;
  if (joined == *this) return false;
  *this = std::move(joined);
  return true;
}

std::vector<Origin> trace_origins(const Program& program, std::span<const Slot> pointers) {
  return Tracer(program, pointers).run();
}

bool stores_addresses(const Program& program, std::span<const Slot> pointers) {
  const AddressBits bits(program, pointers);
  bool does = false;
  for_each_operation(program,
                     [&](const Operation& operation) { does = does || bits.are_stored_by(operation); });
  return does;
}

}  // namespace ptxbind::ir
