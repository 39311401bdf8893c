#include "ir/syntax/parse_variable.hpp"

#include <algorithm>
#include <bit>

#include <fmt/core.h>

#include "ir/syntax/limits.hpp"
#include "ir/syntax/parse_constant.hpp"
#include "ir/syntax/parse_operand.hpp"

namespace ptxbind::ir {
namespace {

using TokenKind = Token::Kind;

// The enumerator up to `last` that the next token spells.
template <class Enum>
std::optional<Enum> peek_keyword(const Lexer& lexer, Enum last, std::string_view (*spell)(Enum)) {
  if (!lexer.at(TokenKind::directive)) return std::nullopt;
  for (int each = 0; each <= static_cast<int>(last); ++each) {
    if (lexer.peek().text.substr(1) == spell(static_cast<Enum>(each))) return static_cast<Enum>(each);
  }
  return std::nullopt;
}

bool is_opaque_type(std::string_view type) {
  return type == "texref" || type == "samplerref" || type == "surfref";
}

// Other formats, such as bf16, are held in untyped bits.
bool is_variable_type(std::string_view type) {
  static constexpr std::string_view types[] = {"pred", "b32",  "b64", "f32", "f64", "b16",
                                               "b8",   "b128", "u8",  "u16", "u32", "u64",
                                               "s8",   "s16",  "s32", "s64", "f16", "f16x2"};
  return std::ranges::find(types, type) != std::end(types) || is_opaque_type(type);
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
  const std::uint32_t leading_alignment = lexer_.accept(".align") ? alignment() : 0;
  const auto space = peek_space(lexer_);
  if (!space) lexer_.refuse_token("a declaration");
  Variable head{.space = *space,
                .linkage = declared,
                .declared_alignment = leading_alignment,
                .line = lexer_.take().line};
  while (lexer_.at(TokenKind::directive)) {
    const Token first = lexer_.peek();
    if (head.type.empty() && lexer_.accept(".align")) {
      head.declared_alignment = alignment();
    } else if (lexer_.accept(".ptr") || (head.space == Space::param && lexer_.at(".align"))) {
      // After the type, an alignment is the pointee's even without `.ptr`.
      if (peek_space(lexer_)) lexer_.take();
      if (lexer_.accept(".align")) alignment();
      head.attributes = lexer_.text_since(first);
    } else if (lexer_.accept(".attribute")) {
      lexer_.take_enclosed("(", ")");
      head.attributes = lexer_.text_since(first);
    } else if (lexer_.at(".v2") || lexer_.at(".v4")) {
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
  variable.name = lexer_.expect_identifier();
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
  if (is_opaque_type(variable.type)) return fields(variable);
  std::vector<std::uint64_t> extents = variable.dimensions;
  if (variable.vector_width > 1) extents.push_back(variable.vector_width);
  if (extents.empty()) return variable.initializer.push_back(parse_initial_value(lexer_));
  const bool is_open = extents[0] == 0;
  if (is_open) extents[0] = room;
  if (std::ranges::count(extents, 0) != 0) lexer_.refuse("only the first dimension may be left open");
  const std::uint64_t rows = initializer_list(variable, extents);
  if (is_open) variable.dimensions[0] = rows;
}

// Returns the number of values or rows. ptxas does not fill a short row: the next one's values move up.
std::uint64_t VariableParser::initializer_list(Variable& variable, std::span<const std::uint64_t> extents) {
  lexer_.expect("{");
  std::uint64_t count = 0;
  if (lexer_.accept("}")) return count;
  do {
    if (++count > extents.front()) lexer_.refuse(fmt::format("too many values for '{}'", variable.name));
    if (extents.size() > 1) {
      initializer_list(variable, extents.subspan(1));
    } else {
      variable.initializer.push_back(parse_initial_value(lexer_));
    }
  } while (lexer_.accept(","));
  lexer_.expect("}");
  return count;
}

// `{ width = 4, filter_mode = nearest }`
void VariableParser::fields(Variable& variable) {
  lexer_.expect("{");
  do {
    Operand field{.kind = Operand::Kind::applied, .name = std::string(lexer_.expect_identifier())};
    lexer_.expect("=");
    field.elements.push_back(parse_initial_value(lexer_));
    variable.initializer.push_back(std::move(field));
  } while (lexer_.accept(","));
  lexer_.expect("}");
}

}  // namespace ptxbind::ir
