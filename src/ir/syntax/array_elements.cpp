#include "ir/syntax/array_elements.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/fail.hpp"
#include "ir/syntax/scopes.hpp"

namespace ptxbind::ir {
namespace {

using OperandKind = Operand::Kind;

bool has_array_element(const Statement& statement) {
  const auto* instruction = std::get_if<Instruction>(&statement);
  return instruction != nullptr &&
         std::ranges::count(instruction->operands, OperandKind::applied, &Operand::kind) != 0;
}

bool names_a_space(const Instruction& instruction) {
  return std::ranges::any_of(instruction.modifiers, [](std::string_view modifier) {
    modifier = modifier.substr(0, modifier.find(':'));
    return modifier == "global" || modifier == "const" || modifier == "shared" || modifier == "local" ||
           modifier == "param";
  });
}

class Resolver {
 public:
  Resolver(const Module& module, StatementParser parse_statements)
      : module_(module), parse_statements_(parse_statements) {}

  void run(Function& function) {
    for (const Variable& variable : function.parameters) declare(variable);
    for (const Variable& variable : function.results) declare(variable);
    for (Statement& statement : function.body) {
      if (const auto* variable = std::get_if<Variable>(&statement)) declare(*variable);
      if (auto* instruction = std::get_if<Instruction>(&statement)) {
        for (Operand& operand : instruction->operands) {
          if (operand.kind == OperandKind::applied) operand = resolve(operand, *instruction);
        }
      }
      body_.push_back(statement);
    }
    function.body = std::move(body_);
  }

 private:
  void declare(const Variable& variable) {
    (variable.register_count == 0 ? variables_ : ranges_)[variable.name] = &variable;
  }

  const Variable& find(const std::string& name, int line) const {
    if (const auto found = variables_.find(name); found != variables_.end()) return *found->second;
    if (const auto found = ranges_.find(std::string(range_stem(name))); found != ranges_.end())
      return *found->second;
    const Variable* variable = module_.find_variable(name);
    if (variable == nullptr) fail("line {}: '{}' is not declared", line, name);
    return *variable;
  }

  Operand resolve(const Operand& element, const Instruction& instruction) {
    const Variable& array = find(element.name, instruction.line);
    if (array.dimensions.empty()) fail("line {}: '{}' is not an array", instruction.line, array.name);
    // ptxas steps by the scalar type, even in an array of vectors or of rows.
    const std::size_t stride = type_size(array.type);
    const Operand& index = element.elements.front();
    const bool takes_address = instruction.opcode == "mov" || instruction.opcode == "cvta";
    Operand result{.kind = takes_address ? OperandKind::name : OperandKind::address, .name = array.name};
    if (index.name.empty()) {
      result.value = static_cast<std::int64_t>(index.value * stride);
      return result;
    }

    const std::size_t index_bits = 8 * type_size(find(index.name, instruction.line).type);
    const std::size_t bits =
        takes_address && !instruction.modifiers.empty() ? 8 * type_size(instruction.modifiers.back()) : 64;
    const std::string take_address =
        takes_address || names_a_space(instruction) ? "mov" : fmt::format("cvta.{}", space_name(array.space));
    result.name = fmt::format("%element${}_", body_.size());
    const std::string text = fmt::format(
        ".reg .b{0} {2}, {2}array; .reg .b{1} {2}offset;"
        "add.u{1} {2}offset, {3}, {4}; mul.lo.u{1} {2}offset, {2}offset, {5}; cvt.u{0}.u{1} {2}, {2}offset;"
        "{6}.u{0} {2}array, {7}; add.u{0} {2}, {2}, {2}array;",
        bits, index_bits, result.name, index.name, index.value, stride, take_address, array.name);
    if (bits < 32 || index_bits < 16)
      fail("line {}: '{}' cannot be indexed with these types", instruction.line, array.name);
    for (Statement& statement : parse_statements_(text)) {
      if (auto* added = std::get_if<Instruction>(&statement)) {
        added->line = instruction.line;
        added->source = instruction.source;
      }
      body_.push_back(std::move(statement));
    }
    return result;
  }

  const Module& module_;
  StatementParser parse_statements_;
  std::unordered_map<std::string, const Variable*> variables_, ranges_;
  std::vector<Statement> body_;
};

}  // namespace

void resolve_array_elements(Function& function, const Module& module, StatementParser parse_statements) {
  if (std::ranges::any_of(function.body, has_array_element)) Resolver(module, parse_statements).run(function);
}

}  // namespace ptxbind::ir
