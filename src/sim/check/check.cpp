#include "sim/check/check.hpp"

#include <algorithm>

#include "ir/syntax/parse.hpp"
#include "sim/check/declarations.hpp"
#include "sim/check/operands.hpp"
#include "sim/check/reject.hpp"
#include "sim/isa/instruction_set.hpp"
#include "sim/isa/system_calls.hpp"

namespace ptxbind::sim {
namespace {

using Kind = ir::Operand::Kind;

std::string spelling_of(const ir::Instruction& instruction) {
  std::string spelling = instruction.opcode;
  for (const std::string& modifier : instruction.modifiers) spelling.append(".").append(modifier);
  return spelling;
}

// A real driver supplies more than we do, all of it under such names.
bool is_supplied_by_driver(const std::string& name) {
  return name.starts_with("__") || name.starts_with("cuda") ||
         std::ranges::count(system_calls(), name, &SystemCall::name) != 0;
}

class Checker {
 public:
  Checker(const ir::Module& module, image::Target target)
      : module_(module), target_(target), names_(module) {}

  void run() {
    check_header();
    check_module_variables(module_, names_);
    for (const ir::Directive& directive : module_.directives) {
      if (directive.name == "alias") aliases_.insert(directive.arguments.front());
    }
    for (const ir::Function& function : module_.functions) check(function);
  }

 private:
  /// All that depends only on an instruction's opcode and modifiers.
  struct Spelling {
    bool is_listed;
    std::vector<InstructionForm> forms;
    Floor floor;
  };

  void check_header() const {
    for (const std::string& option : module_.target_options) {
      if (option != "debug" && option != "texmode_unified" && option != "texmode_independent" &&
          option != "map_f64_to_f32")
        refuse(Status::invalid_ptx, "'{}' is no option of .target", option);
    }
    std::unordered_set<int> files;
    for (const ir::SourceFile& file : module_.files) {
      if (!files.insert(file.index).second)
        refuse(Status::invalid_ptx, ".file {} is given twice", file.index);
    }
    const bool is_known = target_.sm < 30 || image::oldest_ptx_version(target_);
    if (!is_known && module_.version <= ir::newest_known_version)
      refuse(Status::invalid_ptx, "there is no target {}", module_.target);
  }

  void check(const ir::Function& function) {
    function_ = &function;
    check_function_head(function, module_.version, target_.sm);
    if (!function.is_defined && function.linkage == ir::Linkage::internal &&
        !aliases_.contains(function.name))
      reject(function.line, "function {} is not defined", function.name);
    names_.enter(function);
    for (const ir::Variable& parameter : function.parameters) check_variable(parameter, names_);
    for (const ir::Statement& statement : function.body) {
      if (const auto* instruction = std::get_if<ir::Instruction>(&statement)) {
        check(*instruction);
      } else if (const auto* variable = std::get_if<ir::Variable>(&statement)) {
        check_variable(*variable, names_);
        names_.declare(*variable);
      } else if (const auto* scope = std::get_if<ir::Scope>(&statement)) {
        names_.change_scope(*scope);
      }
    }
  }

  void check(const ir::Instruction& instruction) {
    const int line = instruction.line;
    // Later PTX may have any instruction. If we lack one, the launch of its kernel says so.
    const bool is_known_version = module_.version <= ir::newest_known_version;
    if (is_known_version && !is_ptx_opcode(instruction.opcode))
      reject(line, "{} is not an instruction", instruction.opcode);
    if (instruction.guard) {
      const auto guard = names_.find(instruction.guard->name, line);
      if (!guard || guard->type != "pred")
        reject(line, "the guard '{}' is not a declared predicate", instruction.guard->name);
    }
    for (const ir::Operand& operand : instruction.operands) check_names(operand, line);

    const std::string name = spelling_of(instruction);
    auto found = spellings_.find(name);
    if (found == spellings_.end())
      found = spellings_
                  .emplace(name, Spelling{has_listed_forms(instruction), find_forms(instruction),
                                          floor_of_words(instruction)})
                  .first;
    const Spelling& spelling = found->second;
    if (const auto problem = unmet(spelling.floor)) reject(line, "{} {}", name, *problem);
    if (!spelling.is_listed || !is_known_version) return;
    if (const auto problem = mismatch(instruction, spelling.forms)) reject(line, "{} {}", name, *problem);

    if (const auto problem = special_problem(instruction)) reject(line, "{} {}", name, *problem);
    if (instruction.opcode == "call") check_call(instruction);
  }

  /// What the table of forms cannot say.
  std::optional<std::string_view> special_problem(const ir::Instruction& instruction) const {
    const std::string& opcode = instruction.opcode;
    if ((opcode == "shfl" || opcode == "vote") && !instruction.has("sync") && target_.sm >= 70 &&
        module_.version >= ir::Version{6, 4})
      return "needs .sync on this target";
    const auto is_rounding = [](const std::string& modifier) { return modifier.starts_with('r'); };
    if (opcode == "mad" && (instruction.has("f32") || instruction.has("f64")) &&
        std::ranges::none_of(instruction.modifiers, is_rounding) && target_.sm >= 20 &&
        module_.version >= ir::Version{3, 2})
      return "needs a rounding modifier";
    if (opcode == "st" && instruction.has("param") &&
        std::ranges::count(function_->parameters, instruction.operands.front().name, &ir::Variable::name) !=
            0)
      return "writes to an input parameter";
    return std::nullopt;
  }

  void check_names(const ir::Operand& operand, int line) const {
    for (const ir::Operand& element : operand.elements) check_names(element, line);
    if (operand.name.empty() || operand.name == "_") return;
    const auto meaning = names_.find(std::string_view(operand.name).substr(0, operand.name.find('.')), line);
    if (!meaning) reject(line, "'{}' is not declared", operand.name);
    const ir::Function* function = meaning->function;
    if (function != nullptr && !function->is_defined && !is_supplied_by_driver(function->name) &&
        !aliases_.contains(function->name))
      reject(line, "function {} is not defined", operand.name);
  }

  std::optional<std::string> unmet(const Floor& floor) const {
    if (target_.sm < floor.sm) return fmt::format("needs .target sm_{} or later", floor.sm);
    if (module_.version < floor.version)
      return fmt::format("needs .version {}.{} or later", floor.version.major, floor.version.minor);
    return std::nullopt;
  }

  std::optional<std::string> mismatch(const ir::Instruction& instruction,
                                      const std::vector<InstructionForm>& forms) const {
    std::optional<std::string> first;
    for (const InstructionForm& form : forms) {
      auto problem = operand_mismatch(instruction, form, names_);
      if (!problem) problem = unmet(form.floor);
      if (!problem) return std::nullopt;
      if (!first) first = std::move(problem);
    }
    return first.value_or("has modifiers that are unknown, missing or do not go together");
  }

  void check_call(const ir::Instruction& call) const {
    auto operand = call.operands.begin();
    const auto take_list = [&] {
      return operand != call.operands.end() && operand->kind == Kind::list ? operand++->elements.size() : 0;
    };
    const std::size_t results = take_list();
    const auto target =
        operand != call.operands.end() ? names_.find(operand++->name, call.line) : std::nullopt;
    const std::size_t arguments = take_list();
    const bool has_prototype = operand != call.operands.end();
    if (target && target->kind == Meaning::Kind::reg && has_prototype) return;
    if (!target || target->function == nullptr || target->function->is_kernel)
      reject(call.line, "call needs a device function, or a register and a prototype");
    const ir::Function& callee = *target->function;
    const bool is_variadic = !callee.parameters.empty() && callee.parameters.back().size() == 0;
    if (results != callee.results.size() || (arguments != callee.parameters.size() && !is_variadic))
      reject(call.line, "{} has {} parameters and {} results", callee.name, callee.parameters.size(),
             callee.results.size());
  }

  const ir::Module& module_;
  image::Target target_;
  Names names_;
  const ir::Function* function_ = nullptr;
  std::unordered_set<std::string_view> aliases_;
  std::unordered_map<std::string, Spelling> spellings_;
};

}  // namespace

void check_module(const ir::Module& module, image::Target target) { Checker(module, target).run(); }

}  // namespace ptxbind::sim
