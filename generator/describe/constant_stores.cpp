#include "describe/constant_stores.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <span>

namespace ptxbind::generator {
namespace {

using ir::Instruction;
using ir::Operand;

constexpr std::size_t most_steps = 1 << 24;

/// A number, or a place within the object.
struct StoredValue {
  std::uint64_t bits = 0;
  bool is_address = false;
};

/// Each step returns false for an instruction that it does not understand.
class Evaluator {
 public:
  Evaluator(const ir::Function& kernel, std::size_t size) : body_(kernel.body), size_(size) {
    for (std::size_t i = 0; i < body_.size(); ++i) {
      if (const auto* label = std::get_if<ir::Label>(&body_[i])) labels_[label->name] = i;
    }
  }

  std::optional<std::string> run() {
    for (std::size_t steps = 0; next_ < body_.size(); ++steps) {
      const auto* instruction = std::get_if<Instruction>(&body_[next_++]);
      if (steps == most_steps || (instruction != nullptr && !step(*instruction))) return {};
    }
    // The compiler ends code that it takes to be unreachable without a `ret`.
    return returned_ ? std::optional(bytes_) : std::nullopt;
  }

 private:
  std::optional<StoredValue> read(const Operand& operand) const {
    if (operand.name.empty() && operand.elements.empty())
      return StoredValue{static_cast<std::uint64_t>(operand.value)};
    const auto found = registers_.find(operand.name);
    if (found == registers_.end()) return {};
    return StoredValue{found->second.bits + operand.value, found->second.is_address};
  }

  bool step(const Instruction& instruction) {
    if (instruction.guard) {
      const auto guard = read(*instruction.guard);
      if (!guard) return false;
      if ((guard->bits != 0) == instruction.guard->negated) return true;
    }
    if (instruction.opcode == "ret" || instruction.opcode == "bra") {
      returned_ = instruction.opcode == "ret";
      next_ = returned_ ? body_.size() : labels_.at(instruction.operands.at(0).name);
      return true;
    }
    if (instruction.operands.size() < 2 || instruction.modifiers.empty()) return false;
    if (instruction.opcode == "st") return store(instruction);
    const auto result = compute(instruction);
    if (!result || instruction.operands[0].kind != Operand::Kind::name) return false;
    registers_[instruction.operands[0].name] = *result;
    return true;
  }

  std::optional<StoredValue> compute(const Instruction& instruction) const {
    const std::string& opcode = instruction.opcode;
    if (opcode == "ld" && instruction.has("param")) return StoredValue{0, true};
    const auto a = read(instruction.operands[1]);
    if (opcode == "ld" && instruction.modifiers.back()[0] != 's')
      return load(a, ir::type_size(instruction.modifiers.back()));
    if (opcode == "mov" || opcode == "cvta") return a;
    const std::string& type = instruction.modifiers.back();
    const auto b = read(instruction.operands.back());
    const bool is_integer = type.find('f') == std::string::npos && type.find('x') == std::string::npos;
    if (!a || !b || instruction.operands.size() != 3 || !is_integer || ir::type_size(type) == 0) return {};
    const int unused = 64 - 8 * static_cast<int>(ir::type_size(type));
    if (opcode == "add" && instruction.modifiers.size() == 1 && !(a->is_address && b->is_address))
      return StoredValue{(a->bits + b->bits) << unused >> unused, a->is_address || b->is_address};
    if ((opcode == "and" || opcode == "or") && !a->is_address && !b->is_address)
      return StoredValue{opcode == "and" ? a->bits & b->bits : a->bits | b->bits};
    const bool tests_for_null = opcode == "setp" && a->is_address && !b->is_address && b->bits == 0;
    if (tests_for_null && (instruction.has("eq") || instruction.has("ne")))
      return StoredValue{instruction.has("ne")};
    if (opcode != "setp" || a->is_address != b->is_address) return {};
    // With the top bit flipped, signed numbers compare as unsigned ones.
    const std::uint64_t flip = type.starts_with('s') ? std::uint64_t{1} << 63 : 0;
    const std::uint64_t left = (a->bits << unused) ^ flip;
    const std::uint64_t right = (b->bits << unused) ^ flip;
    if (instruction.has("lt")) return StoredValue{left < right};
    if (instruction.has("eq") || instruction.has("ne"))
      return StoredValue{(left == right) == instruction.has("eq")};
    return {};
  }

  bool is_within(const std::optional<StoredValue>& place, std::size_t width) const {
    return place && place->is_address && width <= std::min<std::size_t>(size_, 8) &&
           place->bits <= size_ - width;
  }

  /// A bit-field is set by changing the bytes around it.
  std::optional<StoredValue> load(const std::optional<StoredValue>& place, std::size_t width) const {
    if (!is_within(place, width)) return {};
    StoredValue value;
    if (place->bits < bytes_.size()) bytes_.copy(reinterpret_cast<char*>(&value.bits), width, place->bits);
    return value;
  }

  bool store(const Instruction& instruction) {
    const std::size_t width = ir::type_size(instruction.modifiers.back());
    const Operand& source = instruction.operands[1];
    auto place = read(instruction.operands[0]);
    for (const Operand& element :
         source.elements.empty() ? std::span(&source, 1) : std::span(source.elements)) {
      const auto value = read(element);
      if (!value || value->is_address || !is_within(place, width)) return false;
      bytes_.resize(std::max<std::size_t>(bytes_.size(), place->bits + width));
      std::memcpy(&bytes_[place->bits], &value->bits, width);
      place->bits += width;
    }
    return true;
  }

  const std::vector<ir::Statement>& body_;
  std::size_t size_;
  std::map<std::string, std::size_t> labels_;
  std::map<std::string, StoredValue> registers_;
  std::size_t next_ = 0;
  bool returned_ = false;
  std::string bytes_;
};

}  // namespace

std::optional<std::string> constant_stores(const ir::Function& kernel, std::size_t size) {
  return Evaluator(kernel, size).run();
}

}  // namespace ptxbind::generator
