// Just enough of C++'s grammar to find includes, namespaces and string literals. Never signatures.
#pragma once

#include <cstdint>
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

/// The tokens refer to `text`. Comments are dropped.
std::vector<Token> tokenize(std::string_view text);

}  // namespace ptxbind::generator
