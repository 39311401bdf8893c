#include "ir/syntax/parse_operand.hpp"

#include <utility>

#include "ir/syntax/parse_constant.hpp"

namespace ptxbind::ir {
namespace {

using OperandKind = Operand::Kind;

class OperandParser {
 public:
  explicit OperandParser(Lexer& lexer) : lexer_(lexer) {}

  Operand operand(bool in_call) {
    if (lexer_.accept("[")) return address();
    if (in_call && lexer_.accept("(")) return sequence(OperandKind::list, ")");
    Operand first = lexer_.accept("{") ? sequence(OperandKind::vector, "}") : scalar();
    if (first.kind == OperandKind::name && first.value == 0 && lexer_.accept("["))
      return element_of(first.name);
    if (!lexer_.accept("|")) return first;
    return {.kind = OperandKind::pair, .elements = {std::move(first), scalar()}};
  }

  // A mask may stand around `generic`, and nothing else nests.
  Operand initial_value(bool may_be_masked) {
    const Token first = lexer_.peek();
    Operand value = scalar();
    const bool is_mask = may_be_masked && value.kind == OperandKind::integer;
    if ((!is_mask && value.name != "generic") || !lexer_.accept("(")) return value;
    Operand argument =
        is_mask ? initial_value(false) : Operand{.name = std::string(lexer_.expect_identifier())};
    lexer_.expect(")");
    return {.kind = OperandKind::applied,
            .name = std::string(first.text),
            .value = offset(),
            .elements = {std::move(argument)}};
  }

 private:
  bool at_name() const { return lexer_.at(Token::Kind::word) && !lexer_.at("WARP_SZ"); }

  Operand scalar() {
    const bool negated = lexer_.accept("!");
    if (!at_name()) return parse_constant(lexer_, negated);
    return {.negated = negated, .name = std::string(lexer_.take().text), .value = negated ? 0 : offset()};
  }

  std::int64_t offset() {
    if (lexer_.at("-")) lexer_.refuse("a negative offset is written '+-'");
    return lexer_.accept("+") ? parse_integer(lexer_) : 0;
  }

  Operand sequence(OperandKind kind, std::string_view close) {
    Operand result{.kind = kind};
    if (lexer_.accept(close)) return result;
    do {
      result.elements.push_back(scalar());
    } while (lexer_.accept(","));
    lexer_.expect(close);
    return result;
  }

  Operand base_and_offset() {
    return at_name() ? scalar() : Operand{.kind = OperandKind::integer, .value = parse_integer(lexer_)};
  }

  Operand element_of(std::string array) {
    Operand result{.kind = OperandKind::applied, .name = std::move(array), .elements = {base_and_offset()}};
    lexer_.expect("]");
    return result;
  }

  Operand address() {
    Operand result = base_and_offset();
    result.kind = OperandKind::address;
    while (lexer_.accept(",")) {
      result.elements.push_back(lexer_.accept("{") ? sequence(OperandKind::vector, "}") : scalar());
    }
    lexer_.expect("]");
    lexer_.accept(".unified");  // It only repeats the variable's own attribute.
    return result;
  }

  Lexer& lexer_;
};

}  // namespace

Operand parse_operand(Lexer& lexer, bool in_call) { return OperandParser(lexer).operand(in_call); }

Operand parse_initial_value(Lexer& lexer) { return OperandParser(lexer).initial_value(true); }

}  // namespace ptxbind::ir
