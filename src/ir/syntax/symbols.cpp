#include "ir/syntax/symbols.hpp"

#include <charconv>

#include "ir/syntax/scopes.hpp"
#include "ir/syntax/walk.hpp"

namespace ptxbind::ir {

Symbols::Symbols(const Function& function) {
  const auto declare = [&](const Variable& variable) {
    (variable.register_count > 0 ? ranges_ : singles_).emplace(variable.name, &variable);
  };
  for (const Variable& result : function.results) declare(result);
  for (const Variable& parameter : function.parameters) declare(parameter);
  for_each<Variable>(function, declare);
  for (std::size_t position = 0; position < function.body.size(); ++position) {
    const Statement& statement = function.body[position];
    if (const auto* label = std::get_if<Label>(&statement)) labels_.emplace(label->name, position);
    const auto* directive = std::get_if<Directive>(&statement);
    if (directive != nullptr && !directive->label.empty()) labels_.emplace(directive->label, position);
  }
}

const Variable* Symbols::variable(std::string_view name) const {
  name = name.substr(0, name.find('.'));
  if (const auto single = singles_.find(name); single != singles_.end()) return single->second;
  const std::string_view stem = range_stem(name);
  const auto range = ranges_.find(stem);
  std::uint32_t index = 0;
  const bool has_index =
      std::from_chars(name.data() + stem.size(), name.data() + name.size(), index).ec == std::errc();
  return range != ranges_.end() && has_index && index < range->second->register_count ? range->second
                                                                                      : nullptr;
}

std::optional<std::size_t> Symbols::label(std::string_view name) const {
  const auto found = labels_.find(name);
  return found == labels_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace ptxbind::ir
