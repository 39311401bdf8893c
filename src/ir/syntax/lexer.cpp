#include "ir/syntax/lexer.hpp"

#include <algorithm>
#include <array>

#include "base/fail.hpp"

namespace ptxbind::ir {
namespace {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

constexpr auto name_characters = [] {
  std::array<bool, 256> table{};
  for (const char c : std::string_view("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$")) {
    table[static_cast<unsigned char>(c)] = true;
  }
  return table;
}();

bool is_name_character(char c) { return name_characters[static_cast<unsigned char>(c)]; }

}  // namespace

Lexer::Lexer(std::string_view text) : text_(text) {
  if (text_.starts_with("\xEF\xBB\xBF")) text_.remove_prefix(3);
  while (text_.ends_with('\0')) text_.remove_suffix(1);  // images for the driver end in one
  next_.text = text_.substr(0, 0);
  take();
}

Token Lexer::take() {
  const Token taken = next_;
  taken_end_ = taken.text.data() + taken.text.size();
  skip_blanks();
  const std::size_t start = position_;
  next_.line = line_;
  next_.kind = skip_token();
  next_.text = text_.substr(start, position_ - start);
  return taken;
}

bool Lexer::accept(std::string_view text) {
  if (!at(text)) return false;
  take();
  return true;
}

void Lexer::expect(std::string_view text) {
  if (!accept(text)) refuse_token(fmt::format("'{}'", text));
}

std::string_view Lexer::expect(Token::Kind kind, std::string_view description) {
  if (!at(kind)) refuse_token(description);
  return take().text;
}

std::string_view Lexer::expect_identifier() {
  if (at("_") || at("$") || next_.text.find('.') != std::string_view::npos) refuse_token("a name");
  return expect(Token::Kind::word, "a name");
}

std::string_view Lexer::take_enclosed(std::string_view open, std::string_view close) {
  const Token first = peek();
  expect(open);
  for (std::size_t depth = 1; depth > 0; take()) {
    if (at(Token::Kind::end)) expect(close);
    if (!at(Token::Kind::symbol)) continue;
    if (at(open)) ++depth;
    if (at(close)) --depth;
  }
  const std::string_view whole = text_since(first);
  return whole.substr(open.size(), whole.size() - open.size() - close.size());
}

void Lexer::refuse(std::string_view problem) const { fail("line {}: {}", next_.line, problem); }

void Lexer::refuse_token(std::string_view expected) const {
  if (at(Token::Kind::end)) refuse(fmt::format("expected {}, but the text ends", expected));
  refuse(fmt::format("expected {}, found '{}'", expected, next_.text.substr(0, 60)));
}

char Lexer::character(std::size_t ahead) const {
  return position_ + ahead < text_.size() ? text_[position_ + ahead] : '\0';
}

// `#line 5 "k.cu"` or `# 5 "k.cu"`, which a preprocessor leaves behind.
bool Lexer::at_line_marker() const {
  const std::size_t start = text_.find_first_not_of(" \t", position_ + 1);
  return start != std::string_view::npos &&
         (is_digit(text_[start]) || text_.substr(start).starts_with("line"));
}

void Lexer::skip_blanks() {
  while (true) {
    const char c = character();
    if (c == ' ' || (c >= '\t' && c <= '\r')) {
      if (c == '\n') ++line_;
      ++position_;
    } else if ((c == '/' && character(1) == '/') || (c == '#' && at_line_marker())) {
      position_ = std::min(text_.find('\n', position_), text_.size());
    } else if (c == '/' && character(1) == '*') {
      skip_block_comment();
    } else {
      return;
    }
  }
}

void Lexer::skip_block_comment() {
  const std::size_t end = text_.find("*/", position_ + 2);
  if (end == std::string_view::npos) fail("line {}: this comment is never closed", line_);
  line_ += static_cast<int>(std::count(text_.begin() + position_, text_.begin() + end, '\n'));
  position_ = end + 2;
}

// Skips the first character, whatever it is, and the name after it.
void Lexer::skip_name(bool with_scopes) {
  ++position_;
  while (is_name_character(character())) {
    ++position_;
    if (with_scopes && character() == ':' && character(1) == ':') position_ += 2;
  }
}

void Lexer::skip_number() {
  const std::size_t start = position_;
  while (is_name_character(character()) || character() == '.') ++position_;
  const std::string_view digits = text_.substr(start, position_ - start);
  const bool ends_in_exponent = (digits.back() == 'e' || digits.back() == 'E') &&
                                digits.find_first_not_of("0123456789.") == digits.size() - 1;
  if (ends_in_exponent && (character() == '+' || character() == '-')) skip_name(false);
}

// For ptxas a backslash does not protect a quote.
void Lexer::skip_string() {
  for (++position_; character() != '"'; ++position_) {
    if (character() == '\n' || character() == '\0') refuse("this string is never closed");
  }
  ++position_;
}

Token::Kind Lexer::skip_token() {
  if (position_ == text_.size()) return Token::Kind::end;
  const char first = character();
  const char second = character(1);
  if (is_digit(first) || (first == '.' && is_digit(second))) {
    skip_number();
    return Token::Kind::number;
  }
  if (is_name_character(first) || (first == '%' && is_name_character(second))) {
    skip_name(false);
    while (character() == '.' && is_name_character(character(1))) skip_name(true);
    return Token::Kind::word;
  }
  if (first == '.' && is_name_character(second)) {
    skip_name(true);
    return Token::Kind::directive;
  }
  if (first == '"') {
    skip_string();
    return Token::Kind::string;
  }
  if (first < '!' || first > '~') {
    refuse(fmt::format("byte 0x{:02x} is not PTX text", static_cast<unsigned char>(first)));
  }
  const bool is_doubled = first == second && (first == '<' || first == '>' || first == '&' || first == '|');
  const bool is_comparison = second == '=' && (first == '<' || first == '>' || first == '=' || first == '!');
  position_ += is_doubled || is_comparison ? 2 : 1;
  return Token::Kind::symbol;
}

}  // namespace ptxbind::ir
