#include "sim/check/operands.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace ptxbind::sim {
namespace {

using OperandKind = ir::Operand::Kind;
using Rule = OperandRule;

bool is_bits(std::string_view type) { return type.starts_with('b') && !type.starts_with("bf"); }

bool is_integer(std::string_view type) {
  return (type.starts_with('u') || type.starts_with('s')) && !type.ends_with("x2");
}

bool register_suits(std::string_view held, std::string_view wanted, bool may_be_wider) {
  if (held == wanted) return true;
  if (held == "pred" || wanted == "pred") return false;
  const std::size_t bytes = ir::type_size(held);
  if (may_be_wider ? bytes < ir::type_size(wanted) : bytes != ir::type_size(wanted)) return false;
  return is_bits(held) || is_bits(wanted) || ((is_integer(held) || held == "f16x2") && is_integer(wanted));
}

bool literal_suits(OperandKind literal, std::string_view wanted) {
  if (wanted == "f32" || wanted == "f64") return literal != OperandKind::integer;
  if (literal == OperandKind::integer) return is_bits(wanted) || is_integer(wanted) || wanted == "pred";
  return wanted == (literal == OperandKind::float32 ? "b32" : "b64");
}

class Matcher {
 public:
  Matcher(const ir::Instruction& instruction, const Names& names)
      : instruction_(instruction), names_(names) {}

  bool suits(const ir::Operand& operand, const Rule& rule) const {
    switch (rule.kind) {
      case Rule::Kind::any:
        return true;
      case Rule::Kind::literal:
        return operand.kind == OperandKind::integer;
      case Rule::Kind::label:
        return operand.kind == OperandKind::name && is(operand, Meaning::Kind::label);
      case Rule::Kind::address:
        return is_address(operand);
      default:
        break;
    }
    if (operand.kind == OperandKind::pair) {
      return rule.may_be_pair && scalar_suits(operand.elements[0], rule) &&
             scalar_suits(operand.elements[1], {.kind = Rule::Kind::result, .type = "pred"});
    }
    return operand.kind == OperandKind::vector ? vector_suits(operand.elements, rule)
                                               : scalar_suits(operand, rule);
  }

 private:
  std::optional<Meaning> meaning_of(const ir::Operand& operand) const {
    return names_.find(operand.name, instruction_.line);
  }

  bool is(const ir::Operand& operand, Meaning::Kind kind) const {
    const auto meaning = meaning_of(operand);
    return meaning && meaning->kind == kind;
  }

  std::string_view named_space() const {
    for (const std::string_view modifier : instruction_.modifiers) {
      const std::string_view space = modifier.substr(0, modifier.find(':'));
      if (space == "global" || space == "const" || space == "shared" || space == "local" || space == "param")
        return space;
    }
    return {};
  }

  bool is_address(const ir::Operand& operand) const {
    if (operand.kind != OperandKind::address || !operand.elements.empty()) return false;
    const std::string_view space = named_space();
    if (operand.name.empty()) return space == "local";
    const auto base = meaning_of(operand);
    if (!base) return false;
    if (base->kind == Meaning::Kind::variable) {
      const ir::Space home = base->variable->space;
      return space.empty() ? home != ir::Space::param : space == ir::space_name(home);
    }
    if (base->kind != Meaning::Kind::reg || !(is_bits(base->type) || is_integer(base->type))) return false;
    return ir::type_size(base->type) != 4 || (!space.empty() && space != "global");
  }

  /// `mov` packs and unpacks the parts of a value.
  bool may_pack(const Rule& rule) const {
    return instruction_.opcode == "mov" && rule.vector_width == 1 && is_bits(rule.type);
  }

  bool vector_suits(const std::vector<ir::Operand>& elements, Rule rule) const {
    const bool is_packed = may_pack(rule) && (elements.size() == 2 || elements.size() == 4);
    if (!is_packed && elements.size() != rule.vector_width) return false;
    const std::string part =
        is_packed ? fmt::format("b{}", 8 * ir::type_size(rule.type) / elements.size()) : "";
    if (is_packed) rule.type = part;
    rule.vector_width = 1;
    rule.may_be_symbol = true;
    return std::ranges::all_of(elements, [&](const ir::Operand& element) {
      return element.name == "_" || scalar_suits(element, rule);
    });
  }

  bool scalar_suits(const ir::Operand& operand, const Rule& rule) const {
    const bool is_result = rule.kind == Rule::Kind::result;
    if (operand.kind == OperandKind::integer || operand.kind == OperandKind::float32 ||
        operand.kind == OperandKind::float64)
      return !is_result && rule.vector_width == 1 && literal_suits(operand.kind, rule.type);
    if (operand.kind != OperandKind::name || (operand.negated && (is_result || rule.type != "pred")))
      return false;
    if (operand.name == "_")
      return is_result && (rule.may_be_pair || rule.type == "pred" || instruction_.opcode == "atom");
    const auto meaning = meaning_of(operand);
    if (!meaning || meaning->kind == Meaning::Kind::label || (is_result && operand.value != 0)) return false;
    if (meaning->kind == Meaning::Kind::reg && meaning->vector_width > 1 && may_pack(rule))
      return meaning->vector_width * ir::type_size(meaning->type) == ir::type_size(rule.type);
    if (meaning->kind == Meaning::Kind::reg)
      return meaning->vector_width == rule.vector_width &&
             register_suits(meaning->type, rule.type, rule.may_be_wider);
    if (is_result || !rule.may_be_symbol) return false;
    // Old code reads special registers in fewer bits than they have now.
    if (meaning->kind == Meaning::Kind::special_register)
      return meaning->vector_width == rule.vector_width && register_suits(meaning->type, rule.type, true);
    return instruction_.opcode != "cvt" && (is_bits(rule.type) || is_integer(rule.type));
  }

  const ir::Instruction& instruction_;
  const Names& names_;
};

std::string describe(const Rule& rule) {
  switch (rule.kind) {
    case Rule::Kind::address:
      return "an address in the instruction's state space";
    case Rule::Kind::literal:
      return "an integer literal";
    case Rule::Kind::label:
      return "a label";
    default:
      return fmt::format("{} of type {}.{}",
                         rule.kind == Rule::Kind::result ? "a register" : "a register or a literal",
                         rule.vector_width > 1 ? fmt::format(".v{}", rule.vector_width) : "", rule.type);
  }
}

/// A cache policy and the predicate of a comparison are there exactly when a modifier asks for them.
std::optional<bool> has_optional_operand(const ir::Instruction& instruction, const Rule& rule) {
  if (rule.type == "b64") return instruction.has("L2::cache_hint");
  if (rule.type == "pred") return instruction.has("and") || instruction.has("or") || instruction.has("xor");
  return std::nullopt;
}

}  // namespace

std::optional<std::string> operand_mismatch(const ir::Instruction& instruction, const InstructionForm& form,
                                            const Names& names) {
  const std::size_t given = instruction.operands.size();
  std::size_t wanted = std::ranges::count(form.operands, false, &Rule::is_optional);
  std::size_t next = 0;
  std::optional<std::string> mismatch;
  for (const Rule& rule : form.operands) {
    if (rule.is_optional) {
      if (!has_optional_operand(instruction, rule).value_or(wanted < given)) continue;
      ++wanted;
    }
    if (!mismatch && next < given && !Matcher(instruction, names).suits(instruction.operands[next], rule))
      mismatch = fmt::format("needs {} as operand {}", describe(rule), next + 1);
    ++next;
  }
  if (wanted != given) return fmt::format("takes {} operands, not {}", wanted, given);
  return mismatch;
}

}  // namespace ptxbind::sim
