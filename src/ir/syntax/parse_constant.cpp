#include "ir/syntax/parse_constant.hpp"

#include <bit>
#include <charconv>
#include <optional>
#include <utility>
#include <variant>

#include "base/fail.hpp"
#include "ir/syntax/limits.hpp"

namespace ptxbind::ir {
namespace {

using Signed = std::int64_t;
using Unsigned = std::uint64_t;

/// `0f3F800000`, which may not be part of an expression.
struct Float32 {
  Unsigned bits;
};

using ConstantValue = std::variant<Signed, Unsigned, double, Float32>;

template <class Number, class... Base>
Number convert(const Lexer& lexer, std::string_view digits, Base... base) {
  Number number{};
  const char* last = digits.data() + digits.size();
  const auto [end, error] = std::from_chars(digits.data(), last, number, base...);
  if (error != std::errc() || end != last) lexer.refuse_token("a number of at most 64 bits");
  return number;
}

ConstantValue read_literal(const Lexer& lexer) {
  std::string_view text = lexer.peek().text;
  const auto bits = [&](std::size_t prefix, int base) {
    return convert<Unsigned>(lexer, text.substr(prefix), base);
  };
  const char radix = text.size() > 2 && text[0] == '0' ? static_cast<char>(text[1] | 0x20) : '\0';
  if (radix == 'f' && text.size() == 10) return Float32{bits(2, 16)};
  if (radix == 'd' && text.size() == 18) return std::bit_cast<double>(bits(2, 16));
  if (radix != 'x' && text.find_first_of(".eE") != std::string_view::npos)
    return convert<double>(lexer, text);
  const bool has_suffix = text.ends_with('U');
  if (has_suffix) text.remove_suffix(1);
  const Unsigned value = radix == 'x'   ? bits(2, 16)
                         : radix == 'b' ? bits(2, 2)
                                        : bits(0, text[0] == '0' ? 8 : 10);
  if (has_suffix || value >> 63 != 0) return value;
  return static_cast<Signed>(value);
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

template <class Number>
std::optional<ConstantValue> compare(std::string_view symbol, Number a, Number b) {
  if (symbol == "==") return Signed{a == b};
  if (symbol == "!=") return Signed{a != b};
  if (symbol == "<") return Signed{a < b};
  if (symbol == ">") return Signed{a > b};
  if (symbol == "<=") return Signed{a <= b};
  if (symbol == ">=") return Signed{a >= b};
  return std::nullopt;
}

ConstantValue integer_of(Unsigned bits, bool is_signed_constant) {
  return is_signed_constant ? ConstantValue(static_cast<Signed>(bits)) : ConstantValue(bits);
}

bool is_signed_constant(const ConstantValue& value) { return std::holds_alternative<Signed>(value); }

class Evaluator {
 public:
  explicit Evaluator(Lexer& lexer) : lexer_(lexer) {}

  ConstantValue expression(std::size_t depth, bool after_not = false) {
    const ConstantValue first = after_not ? Signed{bits(unary(depth)) == 0} : unary(depth);
    const ConstantValue condition = binary(first, 1, depth);
    if (!lexer_.accept("?")) return condition;
    const ConstantValue if_true = expression(depth + 1);
    lexer_.expect(":");
    const ConstantValue if_false = expression(depth + 1);
    return bits(condition) != 0 ? if_true : if_false;
  }

  Unsigned bits(const ConstantValue& integer) const {
    if (is_signed_constant(integer)) return std::get<Signed>(integer);
    if (!std::holds_alternative<Unsigned>(integer))
      lexer_.refuse("a floating-point constant stands where an integer must");
    return std::get<Unsigned>(integer);
  }

 private:
  ConstantValue binary(ConstantValue left, int lowest_level, std::size_t depth) {
    for (int level = 0; (level = precedence(lexer_.peek())) >= lowest_level;) {
      const std::string_view symbol = lexer_.take().text;
      const ConstantValue right = binary(unary(depth), level + 1, depth);
      left = std::holds_alternative<double>(left) && std::holds_alternative<double>(right)
                 ? apply_to_doubles(symbol, std::get<double>(left), std::get<double>(right))
                 : apply_to_integers(symbol, left, right);
    }
    return left;
  }

  ConstantValue apply_to_doubles(std::string_view symbol, double a, double b) const {
    if (const auto truth = compare(symbol, a, b)) return *truth;
    if (symbol == "+") return a + b;
    if (symbol == "-") return a - b;
    if (symbol == "*") return a * b;
    if (symbol != "/") lexer_.refuse(fmt::format("'{}' needs integers", symbol));
    if (b == 0) lexer_.refuse("division by zero in a constant");
    return a / b;
  }

  ConstantValue apply_to_integers(std::string_view symbol, const ConstantValue& left,
                                  const ConstantValue& right) const {
    const Unsigned a = bits(left);
    const Unsigned b = bits(right);
    const bool are_signed = is_signed_constant(left) && is_signed_constant(right);
    if (const auto truth = are_signed ? compare<Signed>(symbol, a, b) : compare(symbol, a, b)) return *truth;
    if (symbol == "&&") return Signed{a != 0 && b != 0};
    if (symbol == "||") return Signed{a != 0 || b != 0};
    if (symbol == "<<") return integer_of(a << b % 64, is_signed_constant(left));
    if (symbol == ">>")
      return is_signed_constant(left) ? ConstantValue(static_cast<Signed>(a) >> b % 64)
                                      : ConstantValue(a >> b % 64);
    if (symbol == "+") return integer_of(a + b, are_signed);
    if (symbol == "-") return integer_of(a - b, are_signed);
    if (symbol == "*") return integer_of(a * b, are_signed);
    if (symbol == "&") return integer_of(a & b, are_signed);
    if (symbol == "|") return integer_of(a | b, are_signed);
    if (symbol == "^") return integer_of(a ^ b, are_signed);
    if (b == 0) lexer_.refuse("division by zero in a constant");
    if (symbol == "%") return a % b;
    if (!are_signed) return a / b;
    if (b == ~Unsigned{0}) return integer_of(0 - a, true);  // The host would trap on the lowest number.
    return static_cast<Signed>(a) / static_cast<Signed>(b);
  }

  ConstantValue unary(std::size_t depth) {
    if (depth > limits::nesting) lexer_.refuse(fmt::format("nested more than {} deep", limits::nesting));
    if (lexer_.at(Token::Kind::number)) {
      const ConstantValue literal = read_literal(lexer_);
      lexer_.take();
      return literal;
    }
    if (lexer_.accept("-")) return negative(unary(depth + 1));
    if (lexer_.accept("+")) return unary(depth + 1);
    if (lexer_.accept("~")) return ~bits(unary(depth + 1));
    if (lexer_.accept("!")) return Signed{bits(unary(depth + 1)) == 0};
    if (lexer_.accept("WARP_SZ")) return Signed{32};
    if (!lexer_.accept("(")) lexer_.refuse_token("an operand");
    if (lexer_.at(".s64") || lexer_.at(".u64")) {
      const bool to_signed = lexer_.take().text == ".s64";
      lexer_.expect(")");
      return integer_of(bits(unary(depth + 1)), to_signed);
    }
    const ConstantValue inner = expression(depth + 1);
    lexer_.expect(")");
    return inner;
  }

  ConstantValue negative(const ConstantValue& number) const {
    if (const double* real = std::get_if<double>(&number)) return -*real;
    return integer_of(0 - bits(number), is_signed_constant(number));
  }

  Lexer& lexer_;
};

}  // namespace

Operand parse_constant(Lexer& lexer, bool after_not) {
  Evaluator evaluator(lexer);
  const ConstantValue value = evaluator.expression(0, after_not);
  if (const auto* single = std::get_if<Float32>(&value))
    return {.kind = Operand::Kind::float32, .value = static_cast<Signed>(single->bits)};
  if (const auto* real = std::get_if<double>(&value))
    return {.kind = Operand::Kind::float64, .value = std::bit_cast<Signed>(*real)};
  return {.kind = Operand::Kind::integer, .value = static_cast<Signed>(evaluator.bits(value))};
}

std::int64_t parse_integer(Lexer& lexer) {
  Evaluator evaluator(lexer);
  return static_cast<Signed>(evaluator.bits(evaluator.expression(0)));
}

std::uint64_t parse_count(Lexer& lexer, std::string_view description, std::uint64_t limit) {
  if (!lexer.at(Token::Kind::number)) lexer.refuse_token(description);
  const Unsigned count = Evaluator(lexer).bits(read_literal(lexer));
  if (count > limit) lexer.refuse_token(fmt::format("{} of at most {}", description, limit));
  lexer.take();
  return count;
}

}  // namespace ptxbind::ir
