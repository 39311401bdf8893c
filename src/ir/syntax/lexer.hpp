#pragma once

#include <cstdint>
#include <string_view>

namespace ptxbind::ir {

struct Token {
  enum class Kind : std::uint8_t {
    word,       ///< `%r1`, `%tid.x`, `ld.global.L2::128B.f32`
    directive,  ///< `.reg`, with its dot
    number,
    string,  ///< with its quotes
    symbol,  ///< punctuation or an operator
    end,
  };
  Kind kind = Kind::end;
  std::string_view text{};
  int line = 1;
};

/// PTX text as a stream of tokens, with one of look-ahead.
class Lexer {
 public:
  explicit Lexer(std::string_view text);

  const Token& peek() const { return next_; }
  bool at(Token::Kind kind) const { return next_.kind == kind; }
  bool at(std::string_view text) const { return next_.text == text; }

  Token take();
  bool accept(std::string_view text);
  void expect(std::string_view text);
  std::string_view expect(Token::Kind kind, std::string_view description);

  /// The name that a declaration gives.
  std::string_view expect_identifier();

  /// Takes everything from the next token, `open`, to its matching `close`. Returns the text between them.
  std::string_view take_enclosed(std::string_view open, std::string_view close);

  /// The text from the start of `first` to the end of the last token taken.
  std::string_view text_since(const Token& first) const { return {first.text.data(), taken_end_}; }

  [[noreturn]] void refuse(std::string_view problem) const;
  [[noreturn]] void refuse_token(std::string_view expected) const;

 private:
  char character(std::size_t ahead = 0) const;
  bool at_line_marker() const;
  void skip_blanks();
  void skip_block_comment();
  void skip_name(bool with_scopes);
  void skip_number();
  void skip_string();
  Token::Kind skip_token();

  std::string_view text_;
  std::size_t position_ = 0;
  int line_ = 1;
  Token next_;
  const char* taken_end_ = nullptr;
};

}  // namespace ptxbind::ir
