#include "ir/index.hpp"

#include <algorithm>
#include <unordered_set>

#include "base/fail.hpp"
#include "ir/syntax/symbols.hpp"
#include "ir/syntax/walk.hpp"

namespace ptxbind::ir {
namespace {

// No program may declare these names, so no program can set them either.
bool is_compiler_constant(const Variable& variable) {
  static constexpr std::string_view prefixes[] = {"__cudart_", "$str", "_$_str", "__unnamed_", "__const_$_"};
  const auto has_prefix = [&](std::string_view prefix) { return variable.name.starts_with(prefix); };
  bool holds_address = false;
  for_each_named(variable.initializer, [&](const Operand&) { holds_address = true; });
  return variable.linkage == Linkage::internal && variable.attributes.empty() &&
         !variable.initializer.empty() && !holds_address &&
         std::any_of(std::begin(prefixes), std::end(prefixes), has_prefix);
}

}  // namespace

Index::Index(const Module& module) : module_(&module) {
  for (const Function& function : module.functions) functions_.emplace(function.name, &function);
  for (const Variable& variable : module.variables) variables_.emplace(variable.name, &variable);
}

const Function* Index::function(std::string_view name) const {
  const auto found = functions_.find(name);
  return found == functions_.end() ? nullptr : found->second;
}

const Variable* Index::variable(std::string_view name) const {
  const auto found = variables_.find(name);
  return found == variables_.end() ? nullptr : found->second;
}

const Function& Index::kernel(std::string_view name) const {
  const Function* found = function(name);
  if (found == nullptr || !found->is_kernel || !found->is_defined) {
    fail("the module defines no kernel '{}'", name);
  }
  return *found;
}

Closure Index::closure(const Function& kernel) const {
  Closure closure{.functions = {&kernel}};
  std::unordered_set<const void*> seen{&kernel};
  for (std::size_t next = 0; next < closure.functions.size(); ++next) {
    const Function& current = *closure.functions[next];
    const Symbols own(current);
    const auto follow = [&](const Operand& operand) {
      if (own.variable(operand.name) != nullptr || own.label(operand.name)) return;
      const Function* callee = function(operand.name);
      if (callee != nullptr && seen.insert(callee).second) closure.functions.push_back(callee);
      const Variable* named = variable(operand.name);
      if (named != nullptr && seen.insert(named).second) closure.variables.push_back(named);
    };
    for_each<Instruction>(current, [&](const Instruction& each) { for_each_named(each.operands, follow); });
  }
  std::sort(closure.functions.begin(), closure.functions.end());
  std::sort(closure.variables.begin(), closure.variables.end());
  return closure;
}

bool has_state(const Variable& variable) {
  const bool outlives_launch = variable.space == Space::global || variable.space == Space::constant ||
                               variable.space == Space::texture;
  return outlives_launch && !is_compiler_constant(variable);
}

bool has_state(const Module& module) {
  bool found = false;
  const auto check = [&](const Variable& variable) { found = found || has_state(variable); };
  std::for_each(module.variables.begin(), module.variables.end(), check);
  for (const Function& function : module.functions) for_each<Variable>(function, check);
  return found;
}

}  // namespace ptxbind::ir
