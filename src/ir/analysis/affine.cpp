#include "ir/analysis/affine.hpp"

#include <cmath>
#include <variant>

#include "ir/analysis/arguments.hpp"
#include "ir/analysis/instructions.hpp"
#include "ir/analysis/symbols.hpp"
#include "ir/analysis/walk.hpp"

namespace ptxbind::ir {
namespace {

using Known = std::optional<Affine>;

// No value may pass this for any thread, so sums of a few never overflow.
constexpr double largest_magnitude = 0x1p58;
constexpr std::size_t most_comparisons = 8;

bool is_constant(const Affine& value) { return !value.argument && value.strides == Strides{}; }

bool is_integer(std::string_view type) {
  return is_one_of(type, {"b16", "u16", "s16", "b32", "u32", "s32", "b64", "u64", "s64"});
}

class Arithmetic {
 public:
  explicit Arithmetic(const Shape& shape) : counts_(index_counts(shape)) {}

  // `left + factor * right`
  Known add(const Known& left, const Known& right, std::int64_t factor = 1) const {
    if (!left || !right || (right->argument && (left->argument || factor != 1))) return std::nullopt;
    if (magnitude(*left) + magnitude(*right) * std::abs(1.0 * factor) > largest_magnitude) {
      return std::nullopt;
    }
    Affine sum = *left;
    if (right->argument) sum.argument = right->argument;
    for (std::size_t i = 0; i < sum.strides.size(); ++i) sum.strides[i] += factor * right->strides[i];
    sum.constant += factor * right->constant;
    return sum;
  }

  Known multiply(const Known& left, const Known& right) const {
    if (!left || !right) return std::nullopt;
    if (is_constant(*right)) return add(Affine{}, left, right->constant);
    return is_constant(*left) ? add(Affine{}, right, left->constant) : std::nullopt;
  }

  // The value, if the bits of a register of `type` stand for it in every thread.
  Known exact(const Known& value, std::string_view type) const {
    if (!value || value->argument) return std::nullopt;
    const double span = std::ldexp(1.0, static_cast<int>(8 * type_size(type)));
    const double lowest = type.starts_with('s') ? -span / 2 : 0;
    const bool fits = 1.0 * extreme(*value, false) >= lowest && 1.0 * extreme(*value, true) < lowest + span;
    return fits ? value : std::nullopt;
  }

  std::int64_t extreme(const Affine& value, bool is_highest) const {
    std::int64_t result = value.constant;
    for (std::size_t i = 0; i < counts_.size(); ++i) {
      if ((value.strides[i] > 0) == is_highest) result += value.strides[i] * (counts_[i] - 1);
    }
    return result;
  }

 private:
  double magnitude(const Affine& value) const {
    double total = std::abs(1.0 * value.constant);
    for (std::size_t i = 0; i < counts_.size(); ++i) total += std::abs(1.0 * value.strides[i]) * counts_[i];
    return total;
  }

  std::array<std::int64_t, 6> counts_;
};

// Reads the body from top to bottom. Past a label, it trusts only what it knows of registers that are set
// once.
class Evaluator {
 public:
  Evaluator(const Function& kernel, const Shape& shape)
      : symbols_(kernel), loads_(kernel), arithmetic_(shape) {
    const auto counts = index_counts(shape);
    for (std::size_t i = 0; i < counts.size(); ++i) {
      const std::string name = index_register(i);
      Affine index;
      index.strides[i] = counts[i] > 1 ? 1 : 0;
      lasting_["%" + name] = index;
      lasting_["%n" + name] = Affine{.constant = counts[i]};
    }
  }

  void visit(std::size_t position, const Statement& statement, AffineFacts& facts) {
    if (std::holds_alternative<Label>(statement)) passing_ = Values();
    const auto* instruction = std::get_if<Instruction>(&statement);
    if (instruction == nullptr) return;
    if (instruction->guard) {
      if (const auto guard = condition(*instruction->guard)) facts.guards[position] = simplify(*guard);
    }
    const Category kind = category(*instruction);
    if (kind == Category::load || kind == Category::store) {
      const Operand& address = address_of(*instruction);
      if (const Known known = named(address)) facts.addresses[position] = *known;
    }
    assign(*instruction, instruction->guard ? Value{} : evaluate(*instruction));
  }

 private:
  using Value = std::variant<std::monostate, Affine, Condition>;
  using Values = std::unordered_map<std::string, Value>;

  void assign(const Instruction& instruction, Value value) {
    const auto written = results(instruction);
    for_each_named(written, [&](const Operand& operand) { passing_.erase(operand.name); });
    if (written.empty() || written[0].kind != Operand::Kind::name) return;
    (symbols_.is_set_once(written[0].name) ? lasting_ : passing_)[written[0].name] = std::move(value);
  }

  template <class Kind>
  std::optional<Kind> find(const std::string& name) const {
    for (const auto* values : {&lasting_, &passing_}) {
      const auto found = values->find(name);
      if (found != values->end() && std::holds_alternative<Kind>(found->second)) {
        return std::get<Kind>(found->second);
      }
    }
    return std::nullopt;
  }

  Known named(const Operand& operand) const {
    return arithmetic_.add(find<Affine>(operand.name), Affine{.constant = operand.value});
  }

  Known source(const Instruction& instruction, std::size_t index) const {
    if (index >= instruction.operands.size()) return std::nullopt;
    const Operand& operand = instruction.operands[index];
    if (operand.kind == Operand::Kind::integer) {
      return arithmetic_.add(Affine{}, Affine{.constant = operand.value});
    }
    return operand.kind == Operand::Kind::name ? named(operand) : std::nullopt;
  }

  Value evaluate(const Instruction& instruction) const {
    if (category(instruction) != Category::compute && !loads_.slot(instruction)) return {};
    if (instruction.opcode == "setp" || instruction.has("pred")) {
      const auto test = predicate(instruction);
      return test ? Value(*test) : Value{};
    }
    const Known value = integer(instruction);
    return value ? Value(*value) : Value{};
  }

  Known integer(const Instruction& instruction) const {
    const std::string_view opcode = instruction.opcode;
    const std::string_view type = source_type(instruction);
    if (!is_integer(type) || has_any(instruction, {"sat", "cc", "hi"})) return std::nullopt;
    const bool is_wide = instruction.has("wide");
    const std::string_view result_type = opcode == "cvt" ? instruction.modifiers[0] : type;
    const std::size_t size = type_size(result_type) * (is_wide ? 2 : 1);
    if (!is_integer(result_type) || symbols_.register_size(instruction.operands[0].name) != size) {
      return std::nullopt;
    }

    if (opcode == "ld") return Affine{.argument = loads_.slot(instruction)};
    const auto operand = [&](std::size_t index) {
      const Known value = source(instruction, index);
      return size > type_size(type) ? arithmetic_.exact(value, type) : value;
    };
    if (opcode == "mov" || opcode == "cvt" || (opcode == "cvta" && instruction.has("global"))) {
      return operand(1);
    }
    if (opcode == "add") return arithmetic_.add(operand(1), operand(2));
    if (opcode == "sub") return arithmetic_.add(operand(1), operand(2), -1);
    if (opcode == "mul") return arithmetic_.multiply(operand(1), operand(2));
    if (opcode == "mad") {
      return arithmetic_.add(arithmetic_.multiply(operand(1), operand(2)), source(instruction, 3));
    }
    const Known shift = opcode == "shl" ? operand(2) : std::nullopt;
    if (!shift || !is_constant(*shift) || shift->constant < 0 || shift->constant > 32) return std::nullopt;
    return arithmetic_.add(Affine{}, operand(1), std::int64_t{1} << shift->constant);
  }

  std::optional<Condition> predicate(const Instruction& instruction) const {
    if (instruction.operands.size() != 3) return std::nullopt;
    if (instruction.opcode == "or") {
      auto either = condition(instruction.operands[1]);
      const auto other = condition(instruction.operands[2]);
      if (!either || !other || either->size() + other->size() > most_comparisons) return std::nullopt;
      either->insert(either->end(), other->begin(), other->end());
      return either;
    }
    const std::string_view type = source_type(instruction);
    Known left = source(instruction, 1);
    Known right = source(instruction, 2);
    if (!left || !right || !is_integer(type) || !has_any(instruction, {"ge", "lt", "le", "gt"})) {
      return std::nullopt;
    }
    if (has_any(instruction, {"le", "gt"})) std::swap(left, right);
    return Condition{{*left, *right, std::string(type), has_any(instruction, {"lt", "gt"})}};
  }

  std::optional<Condition> condition(const Operand& predicate) const {
    auto found = find<Condition>(predicate.name);
    if (!found || !predicate.negated) return found;
    if (found->size() != 1) return std::nullopt;
    found->front().negated = !found->front().negated;
    return found;
  }

  // Exact comparisons become `margin >= 0`, and go if no thread meets them.
  Condition simplify(const Condition& condition) const {
    Condition simple;
    for (const Comparison& test : condition) {
      Known margin = arithmetic_.add(arithmetic_.exact(test.left, test.type),
                                     arithmetic_.exact(test.right, test.type), -1);
      if (test.negated) margin = arithmetic_.add(Affine{.constant = -1}, margin, -1);
      if (!margin) {
        simple.push_back(test);
      } else if (arithmetic_.extreme(*margin, true) >= 0) {
        simple.push_back({.left = *margin});
      }
    }
    return simple;
  }

  Symbols symbols_;
  ArgumentLoads loads_;
  Arithmetic arithmetic_;
  Values lasting_, passing_;
};

}  // namespace

std::array<std::int64_t, 6> index_counts(const Shape& shape) {
  return {shape.block[0], shape.block[1], shape.block[2], shape.grid[0], shape.grid[1], shape.grid[2]};
}

std::string index_register(std::size_t index) {
  return fmt::format("{}.{}", index < 3 ? "tid" : "ctaid", "xyz"[index % 3]);
}

AffineFacts evaluate_affine(const Function& kernel, const Shape& shape) {
  Evaluator evaluator(kernel, shape);
  AffineFacts facts;
  for (std::size_t position = 0; position < kernel.body.size(); ++position) {
    evaluator.visit(position, kernel.body[position], facts);
  }
  return facts;
}

}  // namespace ptxbind::ir
