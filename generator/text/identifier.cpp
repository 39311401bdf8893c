#include "text/identifier.hpp"

#include "text/strings.hpp"

namespace ptxbind::generator {
namespace {

constexpr std::string_view keywords =
    "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t "
    "class compl concept const consteval constexpr constinit const_cast continue co_await co_return co_yield "
    "decltype default delete do double dynamic_cast else enum explicit export extern false float for friend "
    "goto if inline int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private "
    "protected public register reinterpret_cast requires return short signed sizeof static static_assert "
    "static_cast struct switch template this thread_local throw true try typedef typeid typename typeof "
    "union unsigned using virtual void volatile wchar_t while xor xor_eq";

/// Macros that a host program is likely to have, and the namespaces that generated code refers to.
constexpr std::string_view taken_elsewhere = "EOF NULL assert errno linux offsetof restrict unix ptxbind std";

bool is_reserved(std::string_view name) {
  static const auto reserved = [] {
    std::set<std::string_view> names;
    for (const auto list : {keywords, taken_elsewhere}) {
      for (const auto word : split(list, ' ')) names.insert(word);
    }
    return names;
  }();
  return reserved.contains(name);
}

}  // namespace

std::string identifier(std::string_view name) {
  std::string result;
  bool gap = false;
  for (const char c : name) {
    if (is_word_character(c)) {
      if (gap && !result.empty()) result += '_';
      result += c;
    }
    gap = !is_word_character(c);
  }
  if (result.empty()) return "unnamed";
  if (is_digit(result.front())) return '_' + result;
  return is_reserved(result) ? result + '_' : result;
}

std::string claim(const std::string& name, std::set<std::string>& taken) {
  std::string candidate = name;
  for (int attempt = 1; !taken.insert(candidate).second; ++attempt) {
    candidate = name + '_' + (attempt > 1 ? std::to_string(attempt) : "");
  }
  return candidate;
}

}  // namespace ptxbind::generator
