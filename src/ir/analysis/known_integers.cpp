#include "ir/analysis/known_integers.hpp"

#include <algorithm>

namespace ptxbind::ir {
namespace {

using Wide = __int128;

int width_of(Type type) { return type == Type::pred ? 1 : 8 * static_cast<int>(size_of(type)); }

Wide as_number(std::uint64_t bits, Type type) {
  const int unused = 64 - width_of(type);
  return is_signed(type) ? Wide{static_cast<std::int64_t>(bits << unused) >> unused}
                         : Wide{bits << unused >> unused};
}

std::optional<Wide> compare_numbers(const Form& form, Wide left, Wide right) {
  using M = Modifier;
  if (!form.has_any({M::eq, M::ne, M::lt, M::le, M::gt, M::ge})) return std::nullopt;
  return left < right   ? form.has_any({M::ne, M::lt, M::le})
         : left > right ? form.has_any({M::ne, M::gt, M::ge})
                        : form.has_any({M::eq, M::le, M::ge});
}

std::optional<Wide> evaluate_pair(const Form& form, std::uint64_t first, std::uint64_t second) {
  const Wide left = as_number(first, form.type());
  const Wide right = as_number(second, form.type());
  const int shift = static_cast<int>(std::min<std::uint32_t>(second, 64));
  switch (form.opcode()) {
    case Opcode::add:
      return left + right;
    case Opcode::sub:
      return left - right;
    case Opcode::mul:
      return static_cast<std::uint64_t>(left) * static_cast<std::uint64_t>(right);
    case Opcode::div:
      return left >= 0 && right > 0 ? std::optional(left / right) : std::nullopt;
    case Opcode::rem:
      return left >= 0 && right > 0 ? std::optional(left % right) : std::nullopt;
    case Opcode::min:
      return std::min(left, right);
    case Opcode::max:
      return std::max(left, right);
    case Opcode::and_:
      return left & right;
    case Opcode::or_:
      return left | right;
    case Opcode::xor_:
      return left ^ right;
    case Opcode::shl:
      return shift < 64 ? first << shift : 0;
    case Opcode::shr:
      return left >> shift;
    case Opcode::setp:
      return compare_numbers(form, left, right);
    default:
      return std::nullopt;
  }
}

std::optional<Wide> evaluate_number(const Form& form, std::span<const std::uint64_t> inputs) {
  const Opcode opcode = form.opcode();
  if (form.layout() == "rii") return evaluate_pair(form, inputs[0], inputs[1]);
  if (form.layout() == "riii" && opcode == Opcode::selp) return inputs[(inputs[2] & 1) != 0 ? 0 : 1];
  if (form.layout() == "riii" && opcode == Opcode::mad)
    return as_number(inputs[0], form.type()) * static_cast<std::int64_t>(as_number(inputs[1], form.type())) +
           inputs[2];
  if (form.layout() != "ri") return std::nullopt;
  if (opcode == Opcode::mov || opcode == Opcode::cvt) return as_number(inputs[0], form.source_type());
  if (opcode == Opcode::not_) return ~inputs[0];
  return opcode == Opcode::neg ? std::optional<Wide>(-inputs[0]) : std::nullopt;
}

}  // namespace

std::optional<std::uint64_t> evaluate_integer(const Operation& operation,
                                              std::span<const std::uint64_t> inputs) {
  const Form& form = *operation.form;
  const auto is_whole = [](Type type) {
    return type == Type::pred || (is_integer(type) && size_of(type) >= 4);
  };
  if (form.category() != Category::compute || !is_whole(form.type()) || !is_whole(form.source_type()) ||
      form.has_any({Modifier::hi, Modifier::cc, Modifier::sat}) ||
      std::ranges::count(form.words(), "relu") > 0) {
    return std::nullopt;
  }
  const std::optional<Wide> number = evaluate_number(form, inputs);
  if (!number) return std::nullopt;
  const int unused = 64 - width_of(form.type()) * (form.has(Modifier::wide) ? 2 : 1);
  return static_cast<std::uint64_t>(*number) << unused >> unused;
}

}  // namespace ptxbind::ir
