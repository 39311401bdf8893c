#include "describe/names.hpp"

#include <algorithm>
#include <span>

#include "describe/demangler.hpp"
#include "describe/types.hpp"
#include "text/identifier.hpp"
#include "text/strings.hpp"

namespace ptxbind::generator {
namespace {

std::string demangled_text(const std::string& symbol) {
  std::string text = replace_all(demangle_text(symbol), "_INTERNAL::", "");
  for (auto tag = text.find("[abi:"); tag != std::string::npos; tag = text.find("[abi:", tag))
    text.erase(tag, text.find(']', tag) - tag + 1);
  return text.empty() ? symbol : text;
}

/// Where the bracket that ends the text opens.
std::size_t opening_parenthesis(std::string_view text) {
  int depth = 0;
  for (std::size_t at = text.size(); at-- > 0;) {
    depth += static_cast<int>(text[at] == ')') - static_cast<int>(text[at] == '(');
    if (depth == 0) return at;
  }
  return 0;
}

bool is_version_namespace(std::string_view word) {
  if (word.starts_with("THRUST_") || word.starts_with("CUB_") || word.starts_with("_V_"))
    return contains(word, "_SM_") || word.ends_with("_NS");
  return word == "__cxx11" || (word.size() == 3 && word.starts_with("__") && is_digit(word[2]));
}

std::optional<TemplateArgument> integer_argument(const std::string& text) {
  const auto suffix = text.find_first_not_of("-0123456789");
  const std::string_view letters = suffix == std::string::npos ? "" : std::string_view(text).substr(suffix);
  const char* const widths[] = {"int", "long", "long long"};
  const std::string name = (letters.starts_with('u') ? "unsigned " : "") +
                           std::string(widths[std::min<std::size_t>(std::ranges::count(letters, 'l'), 2)]);
  return TemplateArgument{*builtin_type(name), text};
}

/// `float`, `4ul`, `true` or `(Mode)1`
std::optional<TemplateArgument> read_argument(const std::string& text, const TypeFinder& find) {
  if (text.empty() || text.front() == '&') return {};
  if (text == "true" || text == "false") return TemplateArgument{*builtin_type("bool"), text};
  if (is_digit(text.front()) || text.front() == '-') return integer_argument(text);
  if (text.front() != '(') {
    const auto type = spelled_type(text, find);
    return type ? std::optional(TemplateArgument{*type}) : std::nullopt;
  }
  if (!is_digit(text.back())) return {};
  const auto close = text.rfind(')');
  const auto type = spelled_type(text.substr(1, close - 1), find);
  if (!type || type->value_kind == ValueType::Kind::pointer || type->size > 8) return {};
  const bool huge = type->size == 8 && type->value_kind == ValueType::Kind::unsigned_integer;
  return TemplateArgument{*type, text.substr(close + 1) + (huge ? "ul" : "")};
}

}  // namespace

Demangled demangle(const std::string& symbol) {
  const std::string text = replace_all(demangled_text(symbol), "(anonymous namespace)::", "");
  if (!text.ends_with(')')) return {text};
  const auto open = opening_parenthesis(text);
  // A template's name follows its return type.
  const auto words = split_outside_brackets(text.substr(0, open), " ");
  if (words.empty()) return {symbol};
  return {words.back(), split_outside_brackets(text.substr(open + 1, text.size() - open - 2), ",")};
}

std::string portable_name(std::string_view name) {
  std::string result;
  while (!name.empty()) {
    const std::size_t length =
        std::max<std::size_t>(std::ranges::find_if_not(name, is_word_character) - name.begin(), 1);
    const bool dropped =
        name.substr(length).starts_with("::") && is_version_namespace(name.substr(0, length));
    if (!dropped) result += name.substr(0, length);
    name.remove_prefix(dropped ? length + 2 : length);
  }
  return replace_all(result, " >", ">");
}

std::string identity_of(const std::string& symbol) { return portable_name(demangled_text(symbol)); }

bool is_internal(const std::string& symbol) {
  const std::string name = demangle(symbol).name;
  // The mangled forms are for names too long to demangle.
  const auto prefixes = {"thrust::", "cub::", "cuda::std::", "cuda::__", "_ZN6thrust",
                         "_ZN3cub",  "_ZZ",   "$",           "__cudart"};
  return std::ranges::any_of(
      prefixes, [&](const char* prefix) { return name.starts_with(prefix) || symbol.starts_with(prefix); });
}

std::optional<std::vector<std::string>> template_arguments(std::string_view name) {
  const auto open = name.find('<');
  if (open == std::string_view::npos || !name.ends_with('>')) return {};
  auto arguments = split_outside_brackets(name.substr(open + 1, name.size() - open - 2), ",");
  std::erase(arguments, "");  // an empty pack
  return arguments;
}

std::optional<Type> spelled_type(std::string_view spelling, const TypeFinder& find) {
  spelling = trim(spelling);
  for (const std::string_view suffix : {"*", " const", " volatile", " restrict"}) {
    if (!spelling.ends_with(suffix)) continue;
    const auto inner = spelled_type(spelling.substr(0, spelling.size() - suffix.size()), find);
    if (inner && suffix == "*") return pointer_to(*inner);
    return inner && suffix == " const" ? const_type(*inner) : inner;
  }
  if (spelling == "void") return opaque_type();
  if (auto builtin = builtin_type(portable_name(spelling))) return builtin;
  if (spelling.empty() || !(is_word_character(spelling.back()) || spelling.back() == '>')) return {};
  return find(std::string(spelling));
}

Name make_name(const std::vector<std::string>& parts, std::size_t namespace_count, const TypeFinder& find) {
  Name name{.source = portable_name(join(parts, "::"))};
  for (const std::string& part : std::span(parts).first(namespace_count))
    name.namespaces.push_back(identifier(part));
  name.identifier = identifier(portable_name(join(std::span(parts).subspan(namespace_count), "::")));

  const auto texts = template_arguments(parts.back());
  if (!texts || namespace_count + 1 != parts.size()) return name;
  std::vector<TemplateArgument> arguments;
  for (const std::string& text : *texts) {
    if (const auto argument = read_argument(text, find)) arguments.push_back(*argument);
  }
  if (arguments.size() == texts->size()) {
    name.identifier = identifier(parts.back().substr(0, parts.back().find('<')));
    name.arguments = std::move(arguments);
  }
  return name;
}

std::size_t undeduced_arguments(const Kernel& kernel) {
  if (!kernel.name.arguments) return 0;
  const auto is_deduced = [&](const TemplateArgument& argument) {
    return argument.value.empty() && std::ranges::any_of(kernel.parameters, [&](const Parameter& parameter) {
             return pointee(parameter.type).name == pointee(argument.type).name;
           });
  };
  std::size_t count = kernel.name.arguments->size();
  while (count > 0 && is_deduced((*kernel.name.arguments)[count - 1])) --count;
  return count;
}

}  // namespace ptxbind::generator
