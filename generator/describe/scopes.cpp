#include "describe/scopes.hpp"

#include "describe/names.hpp"
#include "text/strings.hpp"

namespace ptxbind::generator {

Scopes::Scopes(const Outline& outline)
    : namespaces_(outline.namespaces), inline_namespaces_(outline.inline_namespaces) {
  for (const Declaration& declaration : outline.declarations) {
    if (!declaration.c_linkage || !declaration.has_device_code) continue;
    // Any word where a declarator may end counts. Only real names are ever looked up.
    const std::vector<Token>& head = declaration.head;
    int depth = 0;
    for (std::size_t i = 0; i < head.size() && head[i].text != "="; ++i) {
      const std::string_view word = head[i].text;
      depth += static_cast<int>(word == "(") - static_cast<int>(word == ")");
      const bool ends = i + 1 == head.size() || contains("([=,", head[i + 1].text);
      if (depth == 0 && ends) c_names_.emplace(word, within(declaration.scope, word));
    }
  }
}

std::vector<std::string> Scopes::split(std::string_view name) const {
  std::vector<std::string> parts;
  for (std::string& part : split_outside_brackets(name, "::")) {
    const bool is_inline = inline_namespaces_.contains(within(join(parts, "::"), part));
    if (!is_inline && !portable_name(part + "::").empty()) parts.push_back(std::move(part));
  }
  if (parts.empty()) parts.emplace_back(name);
  return parts;
}

std::string Scopes::qualify(const std::string& symbol) const {
  const auto found = c_names_.find(symbol);
  return found == c_names_.end() ? symbol : found->second;
}

}  // namespace ptxbind::generator
