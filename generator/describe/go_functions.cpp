#include "describe/go_functions.hpp"

#include <algorithm>
#include <cctype>

#include "text/strings.hpp"
#include "text/tokens.hpp"

namespace ptxbind::generator {
namespace {

/// In lower case, without underscores.
std::string folded(std::string_view name) {
  std::string result;
  for (const unsigned char c : name) {
    if (c != '_') result += static_cast<char>(std::tolower(c));
  }
  return result;
}

/// `tokens` start after the opening parenthesis.
void read_parameters(std::vector<Token>::const_iterator token, std::vector<Token>::const_iterator end,
                     GoFunction& function) {
  std::vector<GoParameter>& parameters = function.parameters;
  bool starts = true;
  for (int depth = 0; token != end && (depth > 0 || token->text != ")"); ++token) {
    depth += static_cast<int>(token->text == "(") - static_cast<int>(token->text == ")");
    const bool ends = depth == 0 && token->text == ",";
    if (starts) {
      parameters.push_back({std::string(token->text)});
    } else if (!ends) {
      parameters.back().type += token->text;
    }
    starts = ends;
  }
  // In `a, b int` both have the last one's type.
  for (std::size_t i = parameters.size(); i-- > 1;) {
    if (parameters[i - 1].type.empty()) parameters[i - 1].type = parameters[i].type;
  }
  const auto config = std::ranges::find_if(
      parameters, [](const GoParameter& parameter) { return folded(parameter.type).ends_with("config"); });
  function.takes_config = config != parameters.end();
  parameters.erase(config, parameters.end());
}

/// Go's words, strings and comments are close enough to C's.
std::vector<GoFunction> read_functions(std::string_view go) {
  const std::vector<Token> tokens = tokenize(go);
  std::vector<GoFunction> functions;
  for (auto token = tokens.begin(); tokens.end() - token > 3; ++token) {
    if (token[0].text != "func" || token[1].kind != Token::Kind::word || token[2].text != "(") continue;
    read_parameters(token + 3, tokens.end(), functions.emplace_back(GoFunction{std::string(token[1].text)}));
  }
  return functions;
}

}  // namespace

std::optional<GoFunction> find_go_function(std::string_view go, std::string_view kernel,
                                           bool is_only_kernel) {
  std::vector<GoFunction> functions = read_functions(go);
  const std::string usual = "k_" + std::string(kernel) + "_async";
  const auto exact = std::ranges::find(functions, usual, &GoFunction::name);
  if (exact != functions.end()) return *exact;

  std::erase_if(functions, [](const GoFunction& function) { return !function.takes_config; });
  if (!is_only_kernel || functions.size() != 1)
    std::erase_if(functions,
                  [&](const GoFunction& function) { return folded(function.name) != folded(usual); });
  return functions.size() == 1 ? std::optional(functions.front()) : std::nullopt;
}

}  // namespace ptxbind::generator
