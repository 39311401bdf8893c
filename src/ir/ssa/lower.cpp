#include "ir/ssa/lower.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "ir/ssa/coalesce.hpp"
#include "ir/syntax/scopes.hpp"

namespace ptxbind::ir {
namespace {

using ValueKind = ValueInfo::Kind;

// Registers are named as `%f32_7` and labels as `$L_7`, with more underscores if a name of the program might
// be spelled so.
std::string separator_for(const Program& program) {
  std::string separator = "_";
  const auto avoid = [&](std::string_view name) {
    if (!name.starts_with('%') && !name.starts_with("$L")) return;
    while (range_stem(name).ends_with(separator) && range_stem(name) != name) separator += '_';
  };
  for (const Variable& variable : program.variables) avoid(variable.name);
  for (const std::string& name : program.names) avoid(name);
  return separator;
}

class Lowerer {
 public:
  Lowerer(const Program& program, const Procedure& procedure, const std::vector<Value>& leaders,
          const std::string& separator)
      : program_(program), procedure_(procedure), leaders_(leaders), separator_(separator) {}

  Function run() && {
    Function function = procedure_.declaration;
    for (const Value result : procedure_.results) function.results.push_back(*program_.variable(result));
    for (const Value each : procedure_.parameters) function.parameters.push_back(*program_.variable(each));
    plan_blocks();
    for (std::size_t i = 0; i < procedure_.layout.size(); ++i)
      write_block(procedure_.layout[i], following(i));

    std::vector<Statement> declarations;
    for (const auto& [type, count] : register_counts_) {
      declarations.emplace_back(Variable{
          .name = register_stem(type), .type = std::string(spelling(type)), .register_count = count});
    }
    for (const Value local : procedure_.locals) declarations.emplace_back(*program_.variable(local));
    declarations.insert(declarations.end(), procedure_.prototypes.begin(), procedure_.prototypes.end());
    function.body = std::move(body_);
    function.body.insert(function.body.begin(), declarations.begin(), declarations.end());
    return function;
  }

 private:
  BlockId following(std::size_t i) const {
    return i + 1 < procedure_.layout.size() ? procedure_.layout[i + 1] : no_block;
  }

  std::string register_stem(Type type) const { return fmt::format("%{}{}", spelling(type), separator_); }
  std::string new_register(Type type) {
    return register_stem(type) + std::to_string(register_counts_[type]++);
  }
  std::string label(BlockId block) const { return fmt::format("$L{}{}", separator_, block); }

  bool needs_move(Value result, Value input) const {
    return program_.kind(input) != ValueKind::undefined && leaders_[input] != leaders_[result];
  }

  // A phi that needs moves gets a register of its own, which only the ends of its predecessors set.
  void plan_blocks() {
    is_target_.resize(procedure_.blocks.size());
    for (std::size_t i = 0; i < procedure_.layout.size(); ++i) {
      const BlockId id = procedure_.layout[i];
      const Block& block = procedure_.blocks[id];
      for (const BlockId target : block.targets) is_target_[target] = true;
      if (block.next != no_block && block.next != following(i)) is_target_[block.next] = true;
      for (const Phi& phi : block.phis) {
        const auto moves = [&](const Phi::Input& input) { return needs_move(phi.result, input.value); };
        if (std::ranges::none_of(phi.inputs, moves)) continue;
        const Type type = program_.values[phi.result].type;
        const Operand carrier{.name = new_register(type)};
        at_start_.emplace(id, move(type, operand(phi.result), carrier));
        for (const Phi::Input& input : phi.inputs)
          at_end_.emplace(input.from, move(type, carrier, operand(input.value)));
      }
    }
  }

  static Instruction move(Type type, Operand target, Operand source) {
    return {.opcode = "mov",
            .modifiers = {std::string(spelling(bits_type(size_of(type))))},
            .operands = {std::move(target), std::move(source)}};
  }

  void write_block(BlockId id, BlockId following) {
    const Block& block = procedure_.blocks[id];
    const auto write_moves = [&](const std::multimap<BlockId, Instruction>& moves) {
      for (auto [each, end] = moves.equal_range(id); each != end; ++each) body_.emplace_back(each->second);
    };
    if (is_target_[id]) body_.emplace_back(Label{label(id)});
    write_moves(at_start_);
    for (const Operation& operation : block.operations) write(operation);
    write_moves(at_end_);
    if (block.exit) write_exit(id, block);
    if (block.next != no_block && block.next != following) {
      body_.emplace_back(Instruction{.opcode = "bra", .operands = {{.name = label(block.next)}}});
    }
  }

  void write_exit(BlockId id, const Block& block) {
    Instruction exit = instruction(*block.exit);
    if (block.exit->category() == Category::jump_table) {
      Directive table{.name = "branchtargets", .label = fmt::format("$Ltable{}{}", separator_, id)};
      for (const BlockId target : block.targets) table.arguments.push_back(label(target));
      exit.operands.push_back({.name = table.label});
      body_.emplace_back(std::move(table));
    } else if (!block.targets.empty()) {
      exit.operands.push_back({.name = label(block.targets[0])});
    }
    body_.emplace_back(std::move(exit));
  }

  void write(const Operation& operation) {
    if (operation.opcode() == Opcode::pragma) {
      return body_.push_back(Directive{operation.form->name(), operation.form->words()});
    }
    for (std::size_t i = 0; i < operation.fallbacks.size(); ++i) {
      const Value result = operation.results[i];
      if (!needs_move(result, operation.fallbacks[i])) continue;
      body_.emplace_back(
          move(program_.values[result].type, operand(result), operand(operation.fallbacks[i])));
    }
    body_.emplace_back(instruction(operation));
  }

  Instruction instruction(const Operation& operation) {
    const Form& form = *operation.form;
    Instruction made{
        .opcode = form.name(), .modifiers = form.words(), .line = operation.line, .source = operation.source};
    if (operation.guard) {
      made.guard = operand(operation.guard.predicate);
      made.guard->negated = operation.guard.negated;
    }
    Cursor cursor{form.layout(), operation.results.data(), operation.inputs.data()};
    made.operands = operands(cursor);
    return made;
  }

  struct Cursor {
    std::string_view layout;
    const Value* result;
    const Value* input;
  };

  // Reads the layout up to its end or a closing bracket.
  std::vector<Operand> operands(Cursor& cursor) {
    std::vector<Operand> all;
    for (bool negates = false; !cursor.layout.empty();) {
      const char letter = cursor.layout[0];
      cursor.layout.remove_prefix(1);
      if (std::string_view("]})>").find(letter) != std::string_view::npos) break;
      if (letter == '\'') {
        const std::size_t length = cursor.layout.find('\'');
        all.back().name += cursor.layout.substr(0, length);
        cursor.layout.remove_prefix(length + 1);
      } else if (letter != '!') {
        all.push_back(operand(letter, cursor));
        all.back().negated = negates;
      }
      negates = letter == '!';
    }
    return all;
  }

  Operand operand(char letter, Cursor& cursor) {
    using Shape = Operand::Kind;
    if (letter == 'r') return operand(*cursor.result++);
    if (letter == 'i') return operand(*cursor.input++);
    if (letter != '+' && letter != '[') {
      return {.kind = letter == '{'   ? Shape::vector
                      : letter == '(' ? Shape::list
                                      : Shape::pair,
              .elements = operands(cursor)};
    }
    Operand sum = operand(*cursor.input++);
    sum.value += program_.values[*cursor.input++].number;
    if (letter == '[') {
      sum.kind = Shape::address;
      sum.elements = operands(cursor);
    }
    return sum;
  }

  Operand operand(Value value) {
    const ValueInfo& info = program_.values[value];
    switch (info.kind) {
      case ValueKind::integer:
        return {.kind = Operand::Kind::integer, .value = info.number};
      case ValueKind::float32:
        return {.kind = Operand::Kind::float32, .value = info.number};
      case ValueKind::float64:
        return {.kind = Operand::Kind::float64, .value = info.number};
      case ValueKind::index:
      case ValueKind::extent:
        return {.name = axis_register(info.number, info.kind == ValueKind::extent)};
      case ValueKind::variable:
        return {.name = program_.variable(value)->name};
      case ValueKind::function:
        return {.name = program_.procedure(value)->declaration.name};
      case ValueKind::name:
        return {.name = program_.names[info.number]};
      default:
        if (value == no_value) return {.name = "_"};
        std::string& name = registers_[leaders_[value]];
        if (name.empty()) name = new_register(info.type);
        return {.name = name};
    }
  }

  const Program& program_;
  const Procedure& procedure_;
  const std::vector<Value>& leaders_;
  const std::string& separator_;
  std::unordered_map<Value, std::string> registers_;
  std::map<Type, std::uint32_t> register_counts_;
  std::vector<bool> is_target_;
  std::multimap<BlockId, Instruction> at_start_, at_end_;
  std::vector<Statement> body_;
};

}  // namespace

Module lower(const Program& program) {
  Module module = program.header;
  for (const Value global : program.globals) module.variables.push_back(*program.variable(global));
  const std::vector<Value> leaders = coalesce(program);
  const std::string separator = separator_for(program);
  for (const Procedure& procedure : program.procedures) {
    module.functions.push_back(Lowerer(program, procedure, leaders, separator).run());
  }
  return module;
}

}  // namespace ptxbind::ir
