// Bytes as C++ string literals, and back.
#pragma once

#include <string>
#include <string_view>

namespace ptxbind::generator {

/// One literal of printable ASCII, which no change of line ends or blanks can alter. Also safe in a comment.
std::string quote(std::string_view bytes);

/// Adjacent literals, one to a line, each line ending where the bytes have a newline or run long.
std::string quote_lines(std::string_view bytes);

/// The bytes of a literal that `quote` or the C preprocessor wrote.
std::string unquote(std::string_view literal);

/// The bytes of every string literal in a source file, run together.
std::string literals_of(std::string_view source);

}  // namespace ptxbind::generator
