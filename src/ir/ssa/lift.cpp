#include "ir/ssa/lift.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "ir/kernel.hpp"
#include "ir/ssa/promote.hpp"
#include "ir/syntax/symbols.hpp"
#include "ir/syntax/walk.hpp"

namespace ptxbind::ir {
namespace {

using ValueKind = ValueInfo::Kind;
using Names = std::unordered_map<std::string_view, Value>;

// What the functions of a program share.
class Tables {
 public:
  explicit Tables(Program& program) : program_(program) {}

  std::shared_ptr<const Form> form(const Instruction& instruction, const std::string& layout) {
    std::string key = layout + ' ' + instruction.opcode;
    for (const std::string& word : instruction.modifiers) (key += '.') += word;
    std::shared_ptr<const Form>& known = forms_[key];
    if (!known) known = std::make_shared<Form>(instruction.opcode, instruction.modifiers, layout);
    return known;
  }

  Value integer(std::int64_t number) {
    Value& known = integers_[number];
    if (known == no_value) known = program_.add({ValueKind::integer, Type::none, number});
    return known;
  }

  // A name that the function itself does not declare.
  Value outer(std::string_view name) {
    Value& known = names[name];
    if (known != no_value) return known;
    for (std::int64_t axis = 0; axis < std::int64_t{axis_count}; ++axis) {
      if (name == axis_register(axis, false))
        return known = program_.add({ValueKind::index, Type::u32, axis});
      if (name == axis_register(axis, true))
        return known = program_.add({ValueKind::extent, Type::u32, axis});
    }
    program_.names.emplace_back(name);
    return known = program_.add({ValueKind::name, Type::none, std::ssize(program_.names) - 1});
  }

  Names names;

 private:
  Program& program_;
  std::unordered_map<std::string, std::shared_ptr<const Form>> forms_;
  std::unordered_map<std::int64_t, Value> integers_;
};

bool is_address(const Operand& operand) { return operand.kind == Operand::Kind::address; }

bool writes_first_operand(const Instruction& instruction, const Form& form) {
  if (instruction.operands.empty() || is_address(instruction.operands[0])) return false;
  if (form.opcode() == Opcode::call) return instruction.operands[0].kind == Operand::Kind::list;
  if (form.opcode() == Opcode::bar || form.opcode() == Opcode::barrier) return form.has(Modifier::red);
  const Category category = form.category();
  return category == Category::compute || category == Category::load || category == Category::atomic ||
         (category == Category::cooperative && form.opcode() != Opcode::cp);
}

bool has_its_operands(const Instruction& instruction, const Form& form) {
  const std::vector<Operand>& operands = instruction.operands;
  switch (form.category()) {
    case Category::compute:
      return operands.size() >= 2 && std::ranges::none_of(operands, is_address);
    case Category::load:
      return operands.size() >= 2 && is_address(operands[1]) &&
             is_address(operands[0]) == (form.opcode() == Opcode::cp);
    case Category::store:
      return operands.size() >= 2 && is_address(operands[0]);
    case Category::atomic:
      return operands.size() >= 2 && is_address(operands[form.opcode() == Opcode::atom ? 1 : 0]);
    case Category::branch:
      return operands.size() == 1;
    case Category::jump_table:
      return operands.size() == 2;
    case Category::call:
      return operands.size() > (writes_first_operand(instruction, form) ? 1 : 0);
    default:
      return form.opcode() != Opcode::pragma;
  }
}

class Lifter {
 public:
  Lifter(Program& program, Tables& tables, const Function& function, Procedure& procedure)
      : program_(program), tables_(tables), function_(function), procedure_(procedure), symbols_(function) {}

  void run() {
    for (const Variable& result : function_.results) procedure_.results.push_back(declare(result));
    for (const Variable& parameter : function_.parameters)
      procedure_.parameters.push_back(declare(parameter));
    if (!function_.is_defined) return;
    for_each<Variable>(function_, [&](const Variable& variable) {
      if (variable.space != Space::reg) procedure_.locals.push_back(declare(variable));
    });
    for_each<Instruction>(function_, [&](const Instruction& instruction) {
      if (tables_.form(instruction, "")->category() != Category::unknown) return;
      for_each_named(instruction.operands,
                     [&](const Operand& operand) { opaque_.insert(stem(operand.name)); });
    });
    start_block();
    start_block();  // the first stays empty, so that nothing branches to it
    for (const Statement& statement : function_.body)
      std::visit([&](const auto& each) { add(each); }, statement);
    add(Instruction{.opcode = "ret"});
    procedure_.blocks.pop_back();
    procedure_.layout.pop_back();
    for (const auto& [block, branch] : branches_) resolve(procedure_.blocks[block], *branch);
    promote(program_, procedure_);
  }

 private:
  static std::string_view stem(std::string_view name) { return name.substr(0, name.find('.')); }

  Value declare(const Variable& variable) { return names_[variable.name] = program_.add(variable); }

  Place place(const Instruction& instruction) const {
    return place_of(program_.header, instruction.line, instruction.source);
  }

  void start_block() {
    const auto id = static_cast<BlockId>(procedure_.blocks.size());
    if (id > 0 && (!block().exit || block().exit->guard)) block().next = id;
    procedure_.blocks.emplace_back();
    procedure_.layout.push_back(id);
  }

  Block& block() { return procedure_.blocks.back(); }

  void add(const Variable& /*declared already*/) {}
  void add(Scope /*names are unique without it*/) {}

  void add(const Label& label) {
    if (!block().operations.empty()) start_block();
    labels_[label.name] = procedure_.layout.back();
  }

  void add(const Directive& directive) {
    if (directive.name == "pragma") {
      block().operations.push_back({std::make_shared<Form>(directive.name, directive.arguments, "")});
    } else if (directive.name != "branchtargets") {
      procedure_.prototypes.push_back(directive);
    }
  }

  void add(const Instruction& instruction) {
    const std::shared_ptr<const Form> bare = tables_.form(instruction, "");
    if (!has_its_operands(instruction, *bare)) {
      refuse(Obstacle::malformed, place(instruction), "{} lacks its operands", bare->spelling());
    }
    const Category category = bare->category();
    const bool jumps = category == Category::branch || category == Category::jump_table;
    Operation operation{.line = instruction.line, .source = instruction.source};
    std::string layout;
    for (std::size_t i = 0; i + (jumps ? 1 : 0) < instruction.operands.size(); ++i) {
      add(instruction.operands[i], i == 0 && writes_first_operand(instruction, *bare), operation, layout);
    }
    operation.form = tables_.form(instruction, layout);
    if (instruction.guard) {
      const Variable* predicate = symbols_.variable(instruction.guard->name);
      if (predicate == nullptr || predicate->type != "pred") {
        refuse(Obstacle::malformed, place(instruction), "{} is not a predicate", instruction.guard->name);
      }
      operation.guard = {named(instruction.guard->name), instruction.guard->negated};
    }
    if (!jumps && category != Category::leave && category != Category::trap) {
      return block().operations.push_back(std::move(operation));
    }
    if (jumps) branches_.emplace_back(procedure_.layout.back(), &instruction);
    block().exit = std::move(operation);
    start_block();
  }

  void add(const Operand& operand, bool is_result, Operation& operation, std::string& layout) {
    const auto add_elements = [&](std::string_view open, char close, bool are_results) {
      layout += open;
      for (const Operand& element : operand.elements) add(element, are_results, operation, layout);
      layout += close;
    };
    const auto add_leaf = [&](Value value) {
      (is_result ? operation.results : operation.inputs).push_back(value);
      layout += is_result ? 'r' : 'i';
    };
    switch (operand.kind) {
      case Operand::Kind::name:
        if (operand.negated) layout += '!';
        if (operand.value == 0) {
          add_leaf(named(operand.name));
        } else {
          operation.inputs.insert(operation.inputs.end(),
                                  {named(operand.name), tables_.integer(operand.value)});
          layout += '+';
        }
        if (operand.name != stem(operand.name) && symbols_.variable(operand.name) != nullptr) {
          layout += fmt::format("'{}'", operand.name.substr(stem(operand.name).size()));
        }
        return;
      case Operand::Kind::integer:
        return add_leaf(tables_.integer(operand.value));
      case Operand::Kind::float32:
        return add_leaf(program_.add({ValueKind::float32, Type::none, operand.value}));
      case Operand::Kind::float64:
        return add_leaf(program_.add({ValueKind::float64, Type::none, operand.value}));
      case Operand::Kind::address:
        if (operand.name != stem(operand.name)) break;
        operation.inputs.push_back(operand.name.empty() ? tables_.integer(0) : named(operand.name));
        operation.inputs.push_back(tables_.integer(operand.value));
        return add_elements("[", ']', false);
      case Operand::Kind::vector:
        return add_elements("{", '}', is_result);
      case Operand::Kind::list:
        return add_elements("(", ')', is_result);
      case Operand::Kind::pair:
        return add_elements("<", '>', is_result);
      case Operand::Kind::applied:
        break;
    }
    refuse(Obstacle::malformed, {operation.line}, "{} cannot be an operand there", operand.name);
  }

  Value named(std::string_view name) {
    if (name == "_") return no_value;
    if (const auto found = names_.find(stem(name)); found != names_.end()) return found->second;
    const Variable* declared = symbols_.variable(name);
    if (declared == nullptr) return tables_.outer(name);
    const Type type = find_type(declared->type);
    if (declared->vector_width == 1 && type != Type::none && !opaque_.contains(stem(name))) {
      return names_[stem(name)] = program_.add({ValueKind::assignable, type});
    }
    Variable single = *declared;
    single.name = stem(name);
    single.register_count = 0;
    return names_[stem(name)] = procedure_.locals.emplace_back(program_.add(std::move(single)));
  }

  void resolve(Block& from, const Instruction& branch) {
    std::vector<std::string> targets{branch.operands.back().name};
    if (from.exit->category() == Category::jump_table) {
      const auto position = symbols_.label(targets[0]);
      const auto* table = position ? std::get_if<Directive>(&function_.body[*position]) : nullptr;
      if (table != nullptr) targets = table->arguments;
    }
    for (const std::string& target : targets) {
      const auto found = labels_.find(target);
      if (found == labels_.end())
        refuse(Obstacle::malformed, place(branch), "there is no label '{}'", target);
      from.targets.push_back(found->second);
    }
  }

  Program& program_;
  Tables& tables_;
  const Function& function_;
  Procedure& procedure_;
  Symbols symbols_;
  Names names_;
  std::unordered_set<std::string_view> opaque_;  // what unknown instructions name
  std::unordered_map<std::string_view, BlockId> labels_;
  std::vector<std::pair<BlockId, const Instruction*>> branches_;
};

Program lift_closure(const Module& whole, const Function& kernel, const Closure& closure) {
  Program program{.header = {.version = whole.version,
                             .target = whole.target,
                             .target_options = whole.target_options,
                             .address_size = whole.address_size,
                             .files = whole.files}};
  std::ranges::copy_if(whole.directives, std::back_inserter(program.header.directives),
                       [](const Directive& directive) { return directive.name == "pragma"; });
  Tables tables(program);
  for (const Variable* variable : closure.variables) {
    tables.names[variable->name] = program.globals.emplace_back(program.add(*variable));
  }
  for (const Function* function : closure.functions) {
    if (function == &kernel) program.kernel_index = program.procedures.size();
    tables.names[function->name] =
        program.add({ValueKind::function, Type::none, std::ssize(program.procedures)});
    program.procedures.push_back({.declaration = {.name = function->name,
                                                  .is_kernel = function->is_kernel,
                                                  .is_defined = function->is_defined,
                                                  .linkage = function->linkage,
                                                  .directives = function->directives}});
  }
  for (std::size_t i = 0; i < closure.functions.size(); ++i) {
    Lifter(program, tables, *closure.functions[i], program.procedures[i]).run();
  }
  return program;
}

}  // namespace

Result<Program> lift(const Index& index, std::string_view kernel) {
  const Function& function = index.kernel(kernel);
  return attempt([&] { return lift_closure(index.module(), function, index.closure(function)); });
}

Result<Program> lift(const Module& module) { return lift(Index(module), entry(module).name); }

}  // namespace ptxbind::ir
