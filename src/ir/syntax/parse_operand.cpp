#include "ir/syntax/parse_operand.hpp"

#include <bit>
#include <charconv>
#include <utility>

#include "base/fail.hpp"
#include "ir/syntax/limits.hpp"

namespace ptxbind::ir {
namespace {

using Kind = Operand::Kind;

template <class Number, class... Base>
Number convert(const Lexer& lexer, std::string_view digits, Base... base) {
  Number number{};
  const char* last = digits.data() + digits.size();
  const auto [end, error] = std::from_chars(digits.data(), last, number, base...);
  if (error != std::errc() || end != last) lexer.refuse_token("a number of at most 64 bits");
  return number;
}

Operand read_literal(const Lexer& lexer) {
  std::string_view text = lexer.peek().text;
  const auto bits = [&](std::size_t prefix, int base) {
    return static_cast<std::int64_t>(convert<std::uint64_t>(lexer, text.substr(prefix), base));
  };
  const char radix = text.size() > 2 && text[0] == '0' ? static_cast<char>(text[1] | 0x20) : '\0';
  if (radix == 'f' && text.size() == 10) return {.kind = Kind::float32, .value = bits(2, 16)};
  if (radix == 'd' && text.size() == 18) return {.kind = Kind::float64, .value = bits(2, 16)};
  if (radix != 'x' && text.find_first_of(".eE") != std::string_view::npos) {
    return {.kind = Kind::float64, .value = std::bit_cast<std::int64_t>(convert<double>(lexer, text))};
  }
  if (text.ends_with('U')) text.remove_suffix(1);
  if (radix == 'x' || radix == 'b') return {.kind = Kind::integer, .value = bits(2, radix == 'x' ? 16 : 2)};
  return {.kind = Kind::integer, .value = bits(0, text[0] == '0' ? 8 : 10)};
}

// 0 for anything but a binary operator.
int precedence(const Token& token) {
  static constexpr std::pair<std::string_view, int> levels[] = {
      {"*", 10}, {"/", 10}, {"%", 10}, {"+", 9},  {"-", 9}, {"<<", 8}, {">>", 8}, {"<", 7},  {">", 7},
      {"<=", 7}, {">=", 7}, {"==", 6}, {"!=", 6}, {"&", 5}, {"^", 4},  {"|", 3},  {"&&", 2}, {"||", 1}};
  if (token.kind != Token::Kind::symbol || token.text == "," || token.text == ";") return 0;
  for (const auto& [symbol, level] : levels) {
    if (symbol == token.text) return level;
  }
  return 0;
}

std::uint64_t apply(const Lexer& lexer, std::string_view symbol, std::uint64_t a, std::uint64_t b) {
  if (symbol == "+") return a + b;
  if (symbol == "-") return a - b;
  if (symbol == "*") return a * b;
  if (symbol == "&") return a & b;
  if (symbol == "|") return a | b;
  if (symbol == "^") return a ^ b;
  if (symbol == "==") return a == b;
  if (symbol == "!=") return a != b;
  if (symbol == "&&") return a != 0 && b != 0;
  if (symbol == "||") return a != 0 || b != 0;
  if (symbol == "<<") return b < 64 ? a << b : 0;
  // What is left depends on whether the operands are signed, which an Operand does not record.
  if (((a | b) >> 63) != 0) lexer.refuse(fmt::format("'{}' of a negative constant is not supported", symbol));
  if (symbol == ">>") return b < 64 ? a >> b : 0;
  if (symbol == "<") return a < b;
  if (symbol == ">") return a > b;
  if (symbol == "<=") return a <= b;
  if (symbol == ">=") return a >= b;
  if (b == 0) lexer.refuse("division by zero in a constant");
  return symbol == "/" ? a / b : a % b;
}

Operand negative(Operand number) {
  auto bits = static_cast<std::uint64_t>(number.value);
  if (number.kind == Kind::integer) {
    bits = 0 - bits;
  } else {
    bits ^= std::uint64_t{1} << (number.kind == Kind::float32 ? 31 : 63);
  }
  number.value = static_cast<std::int64_t>(bits);
  return number;
}

class OperandParser {
 public:
  explicit OperandParser(Lexer& lexer) : lexer_(lexer) {}

  Operand operand(bool in_call) {
    if (lexer_.accept("[")) return address();
    if (in_call && lexer_.accept("(")) return sequence(Kind::list, ")");
    Operand first = lexer_.accept("{") ? sequence(Kind::vector, "}") : scalar();
    if (!lexer_.accept("|")) return first;
    return {.kind = Kind::pair, .elements = {std::move(first), scalar()}};
  }

  Operand initial_value(std::size_t depth) {
    check_depth(depth);
    const Token first = lexer_.peek();
    Operand value = scalar();
    if (!lexer_.accept("(")) return value;
    Operand argument = initial_value(depth + 1);
    lexer_.expect(")");
    return {.kind = Kind::applied,
            .name = std::string(first.text),
            .value = offset(),
            .elements = {std::move(argument)}};
  }

 private:
  void check_depth(std::size_t depth) const {
    if (depth > limits::nesting) lexer_.refuse(fmt::format("nested more than {} deep", limits::nesting));
  }

  bool at_name() const { return lexer_.at(Token::Kind::word) && !lexer_.at("WARP_SZ"); }

  Operand scalar() {
    if (lexer_.accept("!")) {
      if (at_name()) return {.negated = true, .name = std::string(lexer_.take().text)};
      return binary({.kind = Kind::integer, .value = integer(unary(0)) == 0}, 1, 0);
    }
    if (!at_name()) return expression(0);
    return {.name = std::string(lexer_.take().text), .value = offset()};
  }

  std::int64_t offset() { return lexer_.at("+") || lexer_.at("-") ? integer(expression(0)) : 0; }

  Operand sequence(Kind kind, std::string_view close) {
    Operand result{.kind = kind};
    if (lexer_.accept(close)) return result;
    do {
      result.elements.push_back(scalar());
    } while (lexer_.accept(","));
    lexer_.expect(close);
    return result;
  }

  Operand address() {
    Operand result = at_name() ? scalar() : Operand{.value = integer(expression(0))};
    result.kind = Kind::address;
    while (lexer_.accept(",")) {
      result.elements.push_back(lexer_.accept("{") ? sequence(Kind::vector, "}") : scalar());
    }
    lexer_.expect("]");
    return result;
  }

  std::int64_t integer(const Operand& constant) const {
    if (constant.kind != Kind::integer) {
      lexer_.refuse("a floating-point constant stands where an integer must");
    }
    return constant.value;
  }

  Operand expression(std::size_t depth) {
    Operand condition = binary(unary(depth), 1, depth);
    if (!lexer_.accept("?")) return condition;
    const Operand if_true = expression(depth + 1);
    lexer_.expect(":");
    const Operand if_false = expression(depth + 1);
    return integer(condition) != 0 ? if_true : if_false;
  }

  Operand binary(Operand left, int lowest_level, std::size_t depth) {
    for (int level = 0; (level = precedence(lexer_.peek())) >= lowest_level;) {
      const std::string_view symbol = lexer_.take().text;
      const Operand right = binary(unary(depth), level + 1, depth);
      left.value = static_cast<std::int64_t>(apply(lexer_, symbol, integer(left), integer(right)));
    }
    return left;
  }

  Operand unary(std::size_t depth) {
    check_depth(depth);
    if (lexer_.at(Token::Kind::number)) {
      Operand literal = read_literal(lexer_);
      lexer_.take();
      return literal;
    }
    if (lexer_.accept("-")) return negative(unary(depth + 1));
    if (lexer_.accept("+")) return unary(depth + 1);
    if (lexer_.accept("~")) return {.kind = Kind::integer, .value = ~integer(unary(depth + 1))};
    if (lexer_.accept("!")) return {.kind = Kind::integer, .value = integer(unary(depth + 1)) == 0};
    if (lexer_.accept("WARP_SZ")) return {.kind = Kind::integer, .value = 32};
    if (!lexer_.accept("(")) lexer_.refuse_token("an operand");
    Operand inner = expression(depth + 1);
    lexer_.expect(")");
    return inner;
  }

  Lexer& lexer_;
};

}  // namespace

Operand parse_operand(Lexer& lexer, bool in_call) { return OperandParser(lexer).operand(in_call); }

Operand parse_initial_value(Lexer& lexer) { return OperandParser(lexer).initial_value(0); }

std::uint64_t parse_count(Lexer& lexer, std::string_view description, std::uint64_t limit) {
  if (!lexer.at(Token::Kind::number)) lexer.refuse_token(description);
  const Operand literal = read_literal(lexer);
  const auto count = static_cast<std::uint64_t>(literal.value);
  if (literal.kind != Kind::integer || count > limit) {
    lexer.refuse_token(fmt::format("{} of at most {}", description, limit));
  }
  lexer.take();
  return count;
}

}  // namespace ptxbind::ir
