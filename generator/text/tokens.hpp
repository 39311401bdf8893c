// Just enough of C++'s grammar to find includes, namespaces and string literals. Never signatures.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <vector>

namespace ptxbind::generator {

struct Token {
  enum class Kind : std::uint8_t {
    word,       ///< a name or a number
    literal,    ///< a string or a character, with its quotes
    directive,  ///< the rest of a preprocessor line, after the `#`
    symbol,     ///< any other character
  };
  Kind kind;
  std::string_view text;
};

inline bool is_one_of(const Token& token, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, token.text) != words.end();
}

/// The tokens refer to `text`. Comments are dropped.
std::vector<Token> tokenize(std::string_view text);

}  // namespace ptxbind::generator
