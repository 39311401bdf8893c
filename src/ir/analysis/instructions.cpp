#include "ir/analysis/instructions.hpp"

#include <unordered_map>

#include <fmt/core.h>

namespace ptxbind::ir {
namespace {

bool is_address(const Operand& operand) { return operand.kind == Operand::Kind::address; }

Category category_of_opcode(std::string_view opcode) {
  static const auto& table = *[] {  // never destroyed: a background compile may outlive main
    auto* all = new std::unordered_map<std::string_view, Category>;
    const auto add = [&](Category category, std::initializer_list<std::string_view> opcodes) {
      for (const std::string_view each : opcodes) all->emplace(each, category);
    };
    add(Category::compute, {"abs", "add", "addc", "div", "dp2a", "dp4a", "fma", "mad", "mad24", "madc", "max",
                            "min", "mul", "mul24", "neg", "rem", "sad", "sub", "subc"});
    add(Category::compute, {"and", "bfe", "bfi", "bfind", "bmsk", "brev", "clz", "cnot", "fns", "lop3", "not",
                            "or", "popc", "prmt", "shf", "shl", "shr", "szext", "xor"});
    add(Category::compute, {"copysign", "cos", "ex2", "lg2", "rcp", "rsqrt", "sin", "sqrt", "tanh", "testp"});
    add(Category::compute, {"cvt", "cvta", "isspacep", "mov", "selp", "set", "setp", "slct"});
    add(Category::cooperative, {"activemask", "bar", "barrier", "elect", "ldmatrix", "match", "mbarrier",
                                "mma", "movmatrix", "redux", "shfl", "stmatrix", "vote"});
    add(Category::load, {"ld", "ldu"});
    add(Category::store, {"st"});
    add(Category::atomic, {"atom", "red"});
    add(Category::fence, {"fence", "membar"});
    add(Category::hint, {"nanosleep", "prefetch", "prefetchu"});
    add(Category::branch, {"bra"});
    add(Category::jump_table, {"brx"});
    add(Category::call, {"call"});
    add(Category::leave, {"exit", "ret"});
    add(Category::trap, {"trap"});
    add(Category::grid_dependency, {"griddepcontrol"});
    return all;
  }();
  const auto found = table.find(opcode);
  return found == table.end() ? Category::unknown : found->second;
}

Category category_by_name(const Instruction& instruction) {
  if (has_any(instruction, {"cluster", "shared::cluster", "bulk", "proxy"})) return Category::unknown;
  if (instruction.opcode == "cp") {
    if (has_any(instruction, {"ca", "cg"})) return Category::load;
    const bool waits = has_any(instruction, {"commit_group", "wait_group", "wait_all", "mbarrier"});
    return waits ? Category::cooperative : Category::unknown;
  }
  if (instruction.has("async")) return Category::unknown;
  if (instruction.opcode == "wmma") {
    if (instruction.has("mma")) return Category::cooperative;
    return instruction.has("load") ? Category::load : Category::store;
  }
  return category_of_opcode(instruction.opcode);
}

bool has_its_operands(const Instruction& instruction, Category category) {
  const std::vector<Operand>& operands = instruction.operands;
  switch (category) {
    case Category::compute:
      return operands.size() >= 2;
    case Category::load:
    case Category::store:
    case Category::atomic:
      return operands.size() >= 2 && (is_address(operands[0]) || is_address(operands[1])) &&
             (category != Category::load || is_address(operands[1])) &&
             (category != Category::store || is_address(operands[0]));
    case Category::branch:
      return operands.size() == 1;
    case Category::call:
      return operands.size() > (results(instruction).empty() ? 0 : 1);
    default:
      return true;
  }
}

}  // namespace

Category category(const Instruction& instruction) {
  const Category named = category_by_name(instruction);
  return has_its_operands(instruction, named) ? named : Category::unknown;
}

bool has_any(const Instruction& instruction, std::initializer_list<std::string_view> modifiers) {
  return std::any_of(instruction.modifiers.begin(), instruction.modifiers.end(),
                     [&](const std::string& modifier) { return is_one_of(modifier, modifiers); });
}

std::span<const Operand> results(const Instruction& instruction) {
  if (instruction.operands.empty()) return {};
  const Operand& first = instruction.operands[0];
  bool is_written = !is_address(first) && !is_one_of(instruction.opcode, {"bra", "brx", "nanosleep", "cp"});
  if (instruction.opcode == "call") is_written = first.kind == Operand::Kind::list;
  if (is_one_of(instruction.opcode, {"bar", "barrier"})) is_written = instruction.has("red");
  return {&first, is_written ? 1U : 0U};
}

std::span<const Operand> elements(const Operand& operand) {
  const bool is_sequence = operand.kind == Operand::Kind::vector || operand.kind == Operand::Kind::list;
  return is_sequence ? std::span(operand.elements) : std::span(&operand, 1);
}

std::string_view source_type(const Instruction& instruction) {
  const auto found = std::find_if(instruction.modifiers.rbegin(), instruction.modifiers.rend(),
                                  [](const std::string& modifier) { return type_size(modifier) > 0; });
  return found == instruction.modifiers.rend() ? std::string_view() : *found;
}

bool is_floating(std::string_view type) { return type.starts_with('f') || type.starts_with("bf"); }

const Operand& address_of(const Instruction& access) {
  return access.operands[is_address(access.operands[1]) ? 1 : 0];
}

std::optional<Space> space_of(const Instruction& access) {
  std::optional<Space> last;
  for (const std::string_view modifier : access.modifiers) {
    for (const Space space : {Space::param, Space::local, Space::shared, Space::global, Space::constant}) {
      if (modifier.substr(0, modifier.find(':')) == space_name(space)) last = space;
    }
  }
  return last;
}

bool is_incoherent(const Instruction& instruction) {
  return instruction.opcode == "ldu" || instruction.has("nc");
}

const Operand& callee_of(const Instruction& call) { return call.operands[results(call).size()]; }

std::string describe(const Instruction& instruction) {
  std::string text = instruction.opcode;
  for (const std::string& modifier : instruction.modifiers) (text += '.') += modifier;
  return fmt::format("{} (line {})", text, instruction.line);
}

}  // namespace ptxbind::ir
