#include <algorithm>
#include <set>

#include "sim/isa/decoder.hpp"
#include "sim/isa/loaded_module.hpp"

namespace ptxbind::sim {
namespace {

template <class Visit>
void for_each_instruction(const ir::Function& function, const Visit& visit) {
  for (const ir::Statement& statement : function.body) {
    if (const auto* instruction = std::get_if<ir::Instruction>(&statement)) visit(*instruction);
  }
}

class Compiler {
 public:
  Compiler(const LoadedModule& module, Program& program)
      : module_(module), program_(program), symbols_(module, program) {}

  void compile_all() {
    program_.frame_bytes = compile(*program_.kernel).frame_bytes;
    while (!pending_.empty()) {
      const Address address = pending_.extract(pending_.begin()).value();
      if (!program_.routines.contains(address))
        program_.routines[address] = compile(*module_.function_at(address));
    }
    symbols_.finish();
  }

 private:
  Routine compile(const ir::Function& function) {
    Routine routine = symbols_.enter(function);
    for (const ir::Statement& statement : function.body) {
      if (const auto* label = std::get_if<ir::Label>(&statement)) {
        program_.labels[symbols_.label(label->name)] = static_cast<std::uint32_t>(program_.code.size());
      } else if (const auto* instruction = std::get_if<ir::Instruction>(&statement)) {
        decode(*instruction);
        if (instruction->opcode == "call") note_callees(*instruction);
      }
    }
    static const auto* const implicit_return = new ir::Instruction{.opcode = "ret"};
    decode(*implicit_return);
    routine.end_register = program_.register_count;
    return routine;
  }

  // Decoding goes on after a refusal, so that the kernel's attributes are still right.
  void decode(const ir::Instruction& instruction) {
    try {
      Decoder::decode(instruction, symbols_, program_);
    } catch (const Error& error) {
      if (program_.refusal) return;
      program_.refusal.emplace(
          fmt::format("{}: {}: {}", describe_kernel(program_), error.what(), describe(program_, instruction)),
          error.status());
    }
  }

  void note_callees(const ir::Instruction& call) {
    const auto target = std::ranges::find(call.operands, ir::Operand::Kind::name, &ir::Operand::kind);
    if (target == call.operands.end()) return;
    if (symbols_.find_function(target->name) != nullptr) return note_functions_in(*target);
    if (std::exchange(has_indirect_call_, true)) return;

    // The pointer may come from anywhere in the module, another kernel included.
    for (const ir::Variable& variable : module_.ptx->variables) {
      for (const ir::Operand& value : variable.initializer) note_functions_in(value);
    }
    for (const ir::Function& function : module_.ptx->functions) {
      for_each_instruction(function, [&](const ir::Instruction& instruction) {
        if (instruction.opcode == "call") return;
        for (const ir::Operand& operand : instruction.operands) note_functions_in(operand);
      });
    }
  }

  void note_functions_in(const ir::Operand& operand) {
    for (const ir::Operand& element : operand.elements) note_functions_in(element);
    const ir::Function* function = symbols_.find_function(operand.name);
    if (function != nullptr && function->is_defined && !function->is_kernel)
      pending_.insert(module_.addresses.at(operand.name));
  }

  const LoadedModule& module_;
  Program& program_;
  Symbols symbols_;
  std::set<Address> pending_;
  bool has_indirect_call_ = false;
};

}  // namespace

std::shared_ptr<const Program> compile(const LoadedModule& module, const ir::Function& kernel) {
  const auto program = std::make_shared<Program>();
  program->module = module.ptx;
  program->kernel = &kernel;
  try {
    Compiler(module, *program).compile_all();
  } catch (const Error& error) {
    program->refusal.emplace(fmt::format("{}: {}", describe_kernel(*program), error.what()), error.status());
  }
  return program;
}

}  // namespace ptxbind::sim
