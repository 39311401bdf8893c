#include "ir/syntax/parse_variable.hpp"

#include <algorithm>
#include <bit>

#include <fmt/core.h>

#include "ir/syntax/limits.hpp"
#include "ir/syntax/parse_operand.hpp"

namespace ptxbind::ir {
namespace {

using Kind = Token::Kind;

// The enumerator up to `last` that the next token spells.
template <class Enum>
std::optional<Enum> peek_keyword(const Lexer& lexer, Enum last, std::string_view (*spell)(Enum)) {
  if (!lexer.at(Kind::directive)) return std::nullopt;
  for (int each = 0; each <= static_cast<int>(last); ++each) {
    if (lexer.peek().text.substr(1) == spell(static_cast<Enum>(each))) return static_cast<Enum>(each);
  }
  return std::nullopt;
}

bool is_variable_type(std::string_view type) {
  return type_size(type) > 0 || type == "pred" || type == "texref" || type == "samplerref" ||
         type == "surfref";
}

Operand zero_of(std::string_view type) {
  if (type == "f32") return {.kind = Operand::Kind::float32};
  return {.kind = type == "f64" ? Operand::Kind::float64 : Operand::Kind::integer};
}

std::optional<Space> peek_space(const Lexer& lexer) {
  return peek_keyword(lexer, Space::texture, space_name);
}

}  // namespace

Linkage VariableParser::linkage() {
  const auto found = peek_keyword(lexer_, Linkage::external, linkage_name);
  if (found) lexer_.take();
  return found.value_or(Linkage::internal);
}

std::vector<Variable> VariableParser::variables(Linkage declared) {
  const Variable head = variable_head(declared);
  std::vector<Variable> result;
  do {
    result.push_back(declarator(head));
  } while (lexer_.accept(","));
  lexer_.expect(";");
  return result;
}

std::vector<Variable> VariableParser::parameters() {
  std::vector<Variable> result;
  if (!lexer_.accept("(") || lexer_.accept(")")) return result;
  do {
    result.push_back(declarator(variable_head(Linkage::internal)));
  } while (lexer_.accept(","));
  lexer_.expect(")");
  return result;
}

// Everything before the name.
Variable VariableParser::variable_head(Linkage declared) {
  const auto space = peek_space(lexer_);
  if (!space) lexer_.refuse_token("a declaration");
  Variable head{.space = *space, .linkage = declared, .line = lexer_.take().line};
  while (lexer_.at(Kind::directive)) {
    const Token first = lexer_.peek();
    if (lexer_.accept(".align")) {
      head.declared_alignment = alignment();
    } else if (lexer_.accept(".ptr")) {
      if (peek_space(lexer_)) lexer_.take();
      if (lexer_.accept(".align")) alignment();
      head.attributes = lexer_.text_since(first);
    } else if (lexer_.accept(".attribute")) {
      lexer_.take_enclosed("(", ")");
      head.attributes = lexer_.text_since(first);
    } else if (lexer_.at(".v2") || lexer_.at(".v4") || lexer_.at(".v8")) {
      head.vector_width = lexer_.take().text[2] - '0';
    } else if (head.type.empty() && is_variable_type(first.text.substr(1))) {
      head.type = lexer_.take().text.substr(1);
    } else {
      break;
    }
  }
  if (head.type.empty()) lexer_.refuse_token("a type");
  return head;
}

std::uint32_t VariableParser::alignment() {
  const auto bytes = static_cast<std::uint32_t>(parse_count(lexer_, "an alignment", limits::alignment));
  if (!std::has_single_bit(bytes)) lexer_.refuse("an alignment must be a power of two");
  return bytes;
}

Variable VariableParser::declarator(Variable variable) {
  variable.name = lexer_.expect(Kind::word, "a name");
  if (lexer_.accept("<")) {
    variable.register_count = parse_count(lexer_, "a register count", limits::registers);
    lexer_.expect(">");
  }
  std::uint64_t room = limits::variable_bytes / std::max<std::size_t>(variable.size(), 1);
  while (lexer_.accept("[")) {
    if (variable.dimensions.size() == limits::nesting) lexer_.refuse("too many dimensions");
    variable.dimensions.push_back(lexer_.at("]") ? 0 : parse_count(lexer_, "an array size", room));
    room /= std::max<std::uint64_t>(variable.dimensions.back(), 1);
    lexer_.expect("]");
  }
  if (lexer_.accept("=")) initializer(variable, room);
  return variable;
}

// `room` bounds the number of rows where the first dimension is left open.
void VariableParser::initializer(Variable& variable, std::uint64_t room) {
  std::vector<std::uint64_t> extents = variable.dimensions;
  if (variable.vector_width > 1) extents.push_back(variable.vector_width);
  if (extents.empty()) return variable.initializer.push_back(parse_initial_value(lexer_));
  const bool is_open = extents[0] == 0;
  if (is_open) extents[0] = room;
  std::vector<std::uint64_t> sizes(extents.size() + 1, 1);  // elements in a list of each depth
  for (std::size_t depth = extents.size(); depth-- > 0;) sizes[depth] = sizes[depth + 1] * extents[depth];
  if (sizes[0] == 0) lexer_.refuse("only the first dimension may be left open");
  const std::uint64_t end = initializer_list(variable, sizes, 0, 0);
  if (is_open) variable.dimensions[0] = (end + sizes[1] - 1) / sizes[1];
}

// Returns the position after the last element or row.
std::uint64_t VariableParser::initializer_list(Variable& variable, const std::vector<std::uint64_t>& sizes,
                                               std::size_t depth, std::uint64_t start) {
  lexer_.expect("{");
  std::uint64_t position = start;
  if (lexer_.accept("}")) return position;
  do {
    if (position - start >= sizes[depth]) {
      lexer_.refuse(fmt::format("too many values for '{}'", variable.name));
    }
    if (lexer_.at("{") && depth + 2 < sizes.size()) {
      initializer_list(variable, sizes, depth + 1, position);
      position += sizes[depth + 1];
      continue;
    }
    if (position < variable.initializer.size()) lexer_.refuse("rows and single values are mixed");
    implied_zeros_ += position - variable.initializer.size();
    if (implied_zeros_ > limits::implied_zeros) {
      lexer_.refuse(fmt::format("initialisers skip more than {} values", limits::implied_zeros));
    }
    variable.initializer.resize(position++, zero_of(variable.type));
    variable.initializer.push_back(parse_initial_value(lexer_));
  } while (lexer_.accept(","));
  lexer_.expect("}");
  return position;
}

}  // namespace ptxbind::ir
