#include "text/literal.hpp"

#include <algorithm>

#include "text/strings.hpp"
#include "text/tokens.hpp"

namespace ptxbind::generator {

std::string quote(std::string_view bytes) {
  std::string text = "\"";
  for (const unsigned char byte : bytes) {
    if (byte == '\n' || byte == '\t') {
      text += byte == '\n' ? "\\n" : "\\t";
    } else if (byte == '"' || byte == '\\' || byte == '?') {  // "??" would start a trigraph
      text += {'\\', static_cast<char>(byte)};
    } else if (byte < ' ' || byte > '~') {
      text += '\\';
      for (const int shift : {6, 3, 0}) text += static_cast<char>('0' + (byte >> shift & 7));
    } else {
      text += static_cast<char>(byte);
    }
  }
  return text + '"';
}

std::string quote_lines(std::string_view bytes) {
  constexpr std::size_t longest = 120;
  std::string text;
  while (!bytes.empty()) {
    const std::size_t length = std::min(bytes.substr(0, longest).find('\n'), longest - 1) + 1;
    const std::string_view line = bytes.substr(0, length);
    text += quote(line) + '\n';
    bytes.remove_prefix(line.size());
  }
  return text;
}

std::string unquote(std::string_view literal) {
  std::string bytes;
  for (std::size_t at = 1; at + 1 < literal.size(); ++at) {
    char c = literal[at];
    if (c == '\\') {
      c = literal[++at];
      if (is_digit(c) && at + 3 < literal.size()) {
        c = static_cast<char>((c - '0') * 64 + (literal[at + 1] - '0') * 8 + literal[at + 2] - '0');
        at += 2;
      } else if (c == 'n' || c == 't') {
        c = c == 'n' ? '\n' : '\t';
      }
    }
    bytes += c;
  }
  return bytes;
}

std::string literals_of(std::string_view source) {
  std::string bytes;
  for (const Token& token : tokenize(source)) {
    if (token.kind == Token::Kind::literal) bytes += unquote(token.text);
  }
  return bytes;
}

}  // namespace ptxbind::generator
