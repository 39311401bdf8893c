#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ptxbind::generator {

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// A letter, digit or underscore of ASCII.
inline bool is_word_character(char c) {
  return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

std::string_view trim(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

/// Splits at each separator outside brackets of any kind, and trims the parts. Blank text has none.
std::vector<std::string> split_outside_brackets(std::string_view text, std::string_view separator);

/// The items, or what `spell` makes of each, with a separator between them.
template <class Items, class Spell>
std::string join(const Items& items, std::string_view separator, const Spell& spell) {
  std::string text;
  std::string_view before;
  for (const auto& item : items) {
    text += before;
    text += spell(item);
    before = separator;
  }
  return text;
}

template <class Items>
std::string join(const Items& items, std::string_view separator) {
  return join(items, separator, [](const auto& item) -> const auto& { return item; });
}

}  // namespace ptxbind::generator
