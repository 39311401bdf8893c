#include "text/strings.hpp"

namespace ptxbind::generator {

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const auto first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (auto at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

std::vector<std::string> split_outside_brackets(std::string_view text, std::string_view separator) {
  std::vector<std::string> parts;
  if (trim(text).empty()) return parts;
  std::string open;
  std::size_t start = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    // Within parentheses an angle bracket may be a comparison.
    const bool in_parentheses = !open.empty() && open.back() == '(';
    if (c == '(' || c == '[' || c == '{' || (c == '<' && !in_parentheses)) {
      open += c;
    } else if (!open.empty() && (c == ')' || c == ']' || c == '}' || (c == '>' && open.back() == '<'))) {
      open.pop_back();
    } else if (open.empty() && at >= start && text.substr(at).starts_with(separator)) {
      parts.emplace_back(trim(text.substr(start, at - start)));
      start = at + separator.size();
    }
  }
  parts.emplace_back(trim(text.substr(start)));
  return parts;
}

}  // namespace ptxbind::generator
