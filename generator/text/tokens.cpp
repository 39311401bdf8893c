#include "text/tokens.hpp"

#include <algorithm>
#include <string>

#include "text/strings.hpp"

namespace ptxbind::generator {
namespace {

// Each of these gives the length of what starts the text.

std::size_t through(std::string_view text, std::string_view end, std::size_t from) {
  const auto at = text.find(end, from);
  return at == std::string_view::npos ? text.size() : at + end.size();
}

std::size_t quoted_length(std::string_view text) {
  std::size_t at = 1;
  while (at < text.size() && text[at] != text.front() && text[at] != '\n') at += text[at] == '\\' ? 2 : 1;
  return std::min(at + 1, text.size());
}

std::size_t raw_string_length(std::string_view text) {
  const std::size_t body = through(text, "(", 1);
  return through(text, ')' + std::string(text.substr(1, body - 2)) + '"', body);
}

std::size_t word_length(std::string_view text) {
  const bool number = is_digit(text.front());
  const auto belongs = [&](char c) { return is_word_character(c) || (number && c == '\''); };
  return std::ranges::find_if_not(text, belongs) - text.begin();
}

std::size_t directive_length(std::string_view text) {
  std::size_t at = 0;
  while (at < text.size() && text[at] != '\n') {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with("//")) return through(text, "\n", at);
    if (rest.starts_with("/*")) {
      at = through(text, "*/", at + 2);
    } else if (rest.front() == '"') {
      at += quoted_length(rest.substr(0, rest.find('\n')));
    } else {
      at += rest.starts_with("\\\n") ? 2 : 1;
    }
  }
  return at;
}

}  // namespace

std::vector<Token> tokenize(std::string_view text) {
  std::vector<Token> tokens;
  const auto take = [&](Token::Kind kind, std::size_t length) {
    tokens.push_back({kind, text.substr(0, length)});
    text.remove_prefix(length);
  };
  while (!text.empty()) {
    const char c = text.front();
    if (c == ' ' || c == '\n' || c == '\t' || c == '\r') {
      text.remove_prefix(1);
    } else if (is_word_character(c)) {
      const std::size_t length = word_length(text);
      const bool raw = text.substr(length - 1).starts_with("R\"");
      take(Token::Kind::word, length);
      if (raw) take(Token::Kind::literal, raw_string_length(text));
    } else if (text.starts_with("//") || text.starts_with("/*")) {
      text.remove_prefix(through(text, text[1] == '/' ? "\n" : "*/", 2));
    } else if (c == '"' || c == '\'') {
      take(Token::Kind::literal, quoted_length(text));
    } else if (c == '#') {
      text.remove_prefix(1);
      take(Token::Kind::directive, directive_length(text));
    } else {
      take(Token::Kind::symbol, 1);
    }
  }
  return tokens;
}

}  // namespace ptxbind::generator
