#include "describe/prototypes.hpp"

#include <algorithm>
#include <span>

namespace ptxbind::generator {
namespace {

using Tokens = std::span<const Token>;

/// The index after the token, or after the bracket that closes it. Only between angle brackets do further
/// ones count, since within other brackets they may be comparisons.
std::size_t after(Tokens tokens, std::size_t at) {
  if (!is_one_of(tokens[at], {"(", "[", "{", "<"})) return at + 1;
  std::string open;
  do {
    const Token& token = tokens[at];
    const bool in_angles = open.empty() || open.back() == '<';
    if (is_one_of(token, {"(", "[", "{"}) || (in_angles && token.text == "<")) open += token.text;
    if (is_one_of(token, {")", "]", "}"}) || (in_angles && token.text == ">")) open.pop_back();
  } while (++at < tokens.size() && !open.empty());
  return at;
}

/// The items between the bracket at `open` and its partner.
std::vector<Tokens> list_at(Tokens tokens, std::size_t open) {
  const std::size_t close = after(tokens, open) - 1;
  std::vector<Tokens> items;
  std::size_t start = open + 1;
  for (std::size_t at = start; at < close; at = after(tokens, at)) {
    if (tokens[at].text != ",") continue;
    items.push_back(tokens.subspan(start, at - start));
    start = at + 1;
  }
  if (start < close) items.push_back(tokens.subspan(start, close - start));
  return items;
}

/// The index of the first such symbol outside brackets, or the size.
std::size_t find_outermost(Tokens tokens, std::string_view symbol) {
  std::size_t at = 0;
  while (at < tokens.size() && tokens[at].text != symbol) at = after(tokens, at);
  return at;
}

bool has_default(Tokens parameter) { return find_outermost(parameter, "=") < parameter.size(); }

bool is_pack(Tokens parameter) { return find_outermost(parameter, ".") < find_outermost(parameter, "="); }

std::string name_of(Tokens parameter) {
  const Tokens declared = parameter.first(find_outermost(parameter, "="));
  const bool named = declared.size() > 1 && declared.back().kind == Token::Kind::word &&
                     declared[declared.size() - 2].text != ":" &&
                     !is_one_of(declared.back(), {"class", "typename", "int", "long", "short", "char"});
  return named ? std::string(declared.back().text) : "";
}

/// Without attributes, but for `__global__`.
std::vector<Token> without_attributes(Tokens head) {
  std::vector<Token> tokens;
  for (std::size_t at = 0; at < head.size();) {
    if (at + 1 < head.size() && is_one_of(head[at], {"__attribute__", "__launch_bounds__", "__cluster_dims__",
                                                     "__maxnreg__", "__block_size__"})) {
      if (at + 3 < head.size() && head[at + 3].text == "global")
        tokens.push_back({Token::Kind::word, "__global__"});
      at = after(head, at + 1);
    } else {
      tokens.push_back(head[at++]);
    }
  }
  return tokens;
}

std::string text_of(Tokens tokens) {
  std::string text;
  const char* end = nullptr;
  for (const Token& token : tokens) {
    const bool apart = token.text.data() != end && !is_one_of(token, {",", ")"});
    if (apart && !text.empty() && !text.ends_with('(')) text += ' ';
    text += token.text;
    end = token.text.data() + token.text.size();
  }
  // It becomes a comment, which a raw string's line break would end.
  std::ranges::replace_if(
      text, [](char c) { return c == '\n' || c == '\r'; }, ' ');
  return text;
}

/// Whether a function parameter's type is plainly made of it, as in `const T*`.
/// Its default is then never used.
bool is_deduced(const std::string& name, const std::vector<Tokens>& parameters) {
  return std::ranges::any_of(parameters, [&](Tokens parameter) {
    return find_outermost(parameter, name) < find_outermost(parameter, "=") &&
           find_outermost(parameter, ":") == parameter.size();
  });
}

void read_template_head(Tokens tokens, std::size_t open, const Outline& outline, Prototype& prototype) {
  const auto is_macro = [&](const Token& token) { return outline.macros.contains(token.text); };
  for (const Tokens parameter : list_at(tokens, 1)) {
    const std::string name = name_of(parameter);
    const bool is_optional =
        has_default(parameter) || is_pack(parameter) || std::ranges::any_of(parameter, is_macro);
    if (is_optional && !prototype.first_optional && !is_deduced(name, list_at(tokens, open)))
      prototype.first_optional = prototype.template_parameters.size();
    prototype.template_parameters.push_back(name);
  }
}

/// Where the parameter list opens; the size if there is none.
std::size_t find_parameters(Tokens tokens) {
  std::size_t at = 1;
  while (at < tokens.size() && (tokens[at].text != "(" || tokens[at - 1].kind != Token::Kind::word ||
                                is_one_of(tokens[at - 1], {"requires", "decltype"}))) {
    at = after(tokens, at);
  }
  return at;
}

}  // namespace

Prototypes::Prototypes(const Outline& outline) {
  for (const Declaration& declaration : outline.declarations) {
    if (!declaration.head_has("global") && !declaration.head_has("__global__")) continue;
    const std::vector<Token> tokens = without_attributes(declaration.head);
    const std::size_t open = find_parameters(tokens);
    if (open >= tokens.size()) continue;

    Prototype prototype{.text = text_of(Tokens(tokens).first(after(tokens, open))),
                        .first_line = declaration.first_line,
                        .last_line = declaration.last_line};
    if (tokens[0].text == "template" && tokens[1].text == "<")
      read_template_head(tokens, open, outline, prototype);
    // An explicit instance or a specialisation has the defaults of its template.
    if (declaration.head_has("template") && prototype.template_parameters.empty()) continue;
    for (const Tokens parameter : list_at(tokens, open)) {
      if (parameter.size() == 1 && parameter[0].text == "void") break;
      ++prototype.parameter_count;
      prototype.default_arguments += has_default(parameter) ? 1 : 0;
      prototype.has_pack = prototype.has_pack || is_pack(parameter);
    }
    std::string name(tokens[open - 1].text);
    for (std::size_t at = open - 1; at >= 3 && tokens[at - 1].text == ":"; at -= 3)
      name = within(std::string(tokens[at - 3].text), name);
    by_name_.emplace(within(declaration.scope, name), std::move(prototype));
  }
}

std::optional<Prototype> Prototypes::find(const std::string& name, bool is_template,
                                          std::size_t parameter_count, int line) const {
  std::vector<const Prototype*> candidates;
  for (auto [entry, end] = by_name_.equal_range(name); entry != end; ++entry) {
    const Prototype& prototype = entry->second;
    if (prototype.template_parameters.empty() != is_template &&
        (prototype.has_pack || prototype.parameter_count == parameter_count))
      candidates.push_back(&prototype);
  }
  if (candidates.empty()) return {};
  std::vector<const Prototype*> here = candidates;
  std::erase_if(here,
                [&](const Prototype* other) { return line < other->first_line || line > other->last_line; });
  if (here.empty()) here = candidates;

  Prototype found = *here.back();
  if (std::ranges::any_of(here, [&](const Prototype* other) { return other->text != found.text; })) {
    found.text.clear();
    found.template_parameters.clear();
  }
  for (const Prototype* other : candidates) {
    found.default_arguments = std::max(found.default_arguments, other->default_arguments);
    if (other->first_optional)
      found.first_optional = std::min(found.first_optional.value_or(SIZE_MAX), *other->first_optional);
  }
  return found;
}

}  // namespace ptxbind::generator
