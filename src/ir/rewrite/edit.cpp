#include "ir/rewrite/edit.hpp"

#include <charconv>

#include "ir/analysis/instructions.hpp"
#include "ir/analysis/symbols.hpp"
#include "ir/analysis/walk.hpp"
#include "ir/index.hpp"
#include "ir/result.hpp"

namespace ptxbind::ir {
namespace {

bool keeps_its_name(const Function& function) { return function.is_kernel || !function.is_defined; }

// Where the suffix goes in a use of a name: before a register's number or a vector's selector.
std::optional<std::size_t> suffix_position(const std::string& name, const Symbols& own, const Index& index) {
  if (const Variable* variable = own.variable(name)) return variable->name.size();
  const Function* function = index.function(name);
  const bool is_defined_here = own.label(name) || index.variable(name) != nullptr ||
                               (function != nullptr && !keeps_its_name(*function));
  return is_defined_here ? std::optional(name.size()) : std::nullopt;
}

void add_suffix_to_uses(Function& function, const Index& index, const std::string& suffix) {
  const Symbols own(function);
  const auto rename = [&](std::string& name) {
    if (const auto position = suffix_position(name, own, index)) name.insert(*position, suffix);
  };
  for_each<Instruction>(function, [&](Instruction& instruction) {
    if (instruction.guard) rename(instruction.guard->name);
    for_each_named(instruction.operands, [&](Operand& operand) { rename(operand.name); });
  });
  for_each<Directive>(function, [&](Directive& directive) {
    if (directive.name == "branchtargets") {
      std::for_each(directive.arguments.begin(), directive.arguments.end(), rename);
    }
  });
}

void add_suffix_to_declarations(Function& function, const std::string& suffix) {
  const auto rename = [&](auto& declared) { declared.name += suffix; };
  if (!keeps_its_name(function)) rename(function);
  std::for_each(function.results.begin(), function.results.end(), rename);
  std::for_each(function.parameters.begin(), function.parameters.end(), rename);
  for_each<Variable>(function, rename);
  for_each<Label>(function, rename);
  for_each<Directive>(function, [&](Directive& directive) {
    if (!directive.label.empty()) directive.label += suffix;
  });
}

Extents extents_of(const Directive& directive) {
  Extents extents{1, 1, 1};
  for (std::size_t axis = 0; axis < std::min(directive.arguments.size(), extents.size()); ++axis) {
    extents[axis] = std::stoul(directive.arguments[axis]);
  }
  return extents;
}

}  // namespace

void replace_with_move(Instruction& instruction, std::size_t bytes, std::uint64_t bits) {
  if (bytes < 8) bits &= (std::uint64_t{1} << (8 * bytes)) - 1;
  instruction.opcode = "mov";
  instruction.modifiers = {fmt::format("b{}", 8 * bytes)};
  instruction.operands.resize(1);
  instruction.operands.push_back({.kind = Operand::Kind::integer, .value = static_cast<std::int64_t>(bits)});
}

void set_names_apart(Module& module, std::size_t number) {
  const std::string suffix = fmt::format("${}_", number);
  {
    const Index index(module);
    for (Function& function : module.functions) add_suffix_to_uses(function, index, suffix);
  }
  for (Function& function : module.functions) add_suffix_to_declarations(function, suffix);
  for (Variable& variable : module.variables) variable.name += suffix;
}

void make_loads_coherent(Module& module) {
  for (Function& function : module.functions) {
    for_each<Instruction>(function, [](Instruction& instruction) {
      if (!is_incoherent(instruction)) return;
      instruction.opcode = "ld";
      std::erase(instruction.modifiers, "nc");
    });
  }
}

void fix_block(Function& kernel, const Extents& block) {
  for (const Directive& directive : kernel.directives) {
    if (!is_one_of(directive.name,
                   {"maxntid", "reqntid", "minnctapersm", "maxnctapersm", "maxnreg", "pragma"})) {
      refuse("it is declared with .{}", directive.name);
    }
    const bool is_forbidden =
        (directive.name == "maxntid" && volume(block) > volume(extents_of(directive))) ||
        (directive.name == "reqntid" && block != extents_of(directive));
    if (is_forbidden) {
      refuse("its .{} forbids a block of {}x{}x{}", directive.name, block[0], block[1], block[2]);
    }
  }
  std::erase_if(kernel.directives, [](const Directive& each) {
    return is_one_of(each.name, {"maxntid", "reqntid"});
  });
  kernel.directives.push_back(
      {"reqntid", {std::to_string(block[0]), std::to_string(block[1]), std::to_string(block[2])}});
}

int target_number(const Module& module) {
  const std::string& target = module.target;
  int number = 0;
  if (target.starts_with("sm_")) std::from_chars(target.data() + 3, target.data() + target.size(), number);
  if (number < 30) refuse("its target, {}, is not sm_30 or later", target);
  return number;
}

}  // namespace ptxbind::ir
