#include "sim/check/forms.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <string>

#include "sim/check/form_table.hpp"
#include "sim/split.hpp"

namespace ptxbind::sim {
namespace {

using Words = std::vector<std::string_view>;

struct Choice {
  std::vector<std::string> modifiers;
  bool is_optional = false;
};

struct Pattern {
  std::vector<Choice> choices;
  const FormRow* row;
};

using PatternsByOpcode = std::multimap<std::string, Pattern, std::less<>>;

bool is_type(std::string_view modifier) { return ir::type_size(modifier) != 0 || modifier == "pred"; }

std::string expand_sets(std::string text) {
  for (auto at = text.find('$'); at != std::string::npos; at = text.find('$')) {
    const std::string name = text.substr(at, text.find_first_of(" |]", at) - at);
    text.replace(at, name.size(),
                 std::ranges::find(modifier_sets, name, [](const auto& set) { return set.first; })->second);
  }
  return text;
}

const PatternsByOpcode& patterns() {
  // Never destroyed: a static destructor of the host program may still load a module.
  static const auto* const all = [] {
    auto* patterns = new PatternsByOpcode;
    for (const FormRow& row : form_rows) {
      const std::string text = expand_sets(std::string(row.modifiers));
      const Words words = split(text, ' ');
      Pattern pattern{{}, &row};
      for (std::size_t i = 1; i < words.size(); ++i) {
        const bool is_optional = words[i].starts_with('[');
        const Words modifiers = split(is_optional ? words[i].substr(1, words[i].size() - 2) : words[i], '|');
        pattern.choices.push_back({{modifiers.begin(), modifiers.end()}, is_optional});
      }
      for (const std::string_view opcode : split(words.front(), '|')) patterns->emplace(opcode, pattern);
    }
    return patterns;
  }();
  return *all;
}

bool fits_pattern(const Pattern& pattern, const ir::Instruction& instruction) {
  Words left(instruction.modifiers.begin(), instruction.modifiers.end());
  for (const Choice& choice : pattern.choices) {
    const auto found = is_type(choice.modifiers.front()) ? std::ranges::find_if(left, is_type)
                                                         : std::ranges::find_first_of(left, choice.modifiers);
    if (found != left.end() && std::ranges::count(choice.modifiers, *found) != 0) {
      left.erase(found);
    } else if (!choice.is_optional) {
      return false;
    }
  }
  return left.empty();
}

std::string_view twice(std::string_view type) { return ir::type_size(type) == 2 ? "u32" : "u64"; }

OperandRule read_rule(std::string_view word, const ir::Instruction& instruction) {
  using Kind = OperandRule::Kind;
  const auto take_mark = [&](char mark) {
    const bool has_mark = word.ends_with(mark);
    if (has_mark) word.remove_suffix(1);
    return has_mark;
  };
  OperandRule rule;
  rule.is_optional = take_mark('?');
  rule.may_be_pair = take_mark('|');
  rule.may_be_symbol = take_mark('&');
  rule.may_be_wider = take_mark('~');
  if (word.starts_with('=')) {
    rule.kind = Kind::result;
    word.remove_prefix(1);
  }
  if (word == "[]") rule.kind = Kind::address;
  if (word == "#") rule.kind = Kind::literal;
  if (word == "L") rule.kind = Kind::label;
  if (word == "*") rule.kind = Kind::any;

  Words types;
  std::ranges::copy_if(instruction.modifiers, std::back_inserter(types), is_type);
  rule.type = word == "T" ? types[0] : word == "U" ? types[1] : word == "W" ? twice(types[0]) : word;
  if (word == "T")
    rule.vector_width = instruction.has("v2") ? 2 : instruction.has("v4") ? 4 : instruction.has("v8") ? 8 : 1;
  return rule;
}

}  // namespace

bool has_listed_forms(const ir::Instruction& instruction) {
  return patterns().contains(instruction.opcode) &&
         std::ranges::find_first_of(instruction.modifiers, unlisted_modifiers) == instruction.modifiers.end();
}

std::vector<InstructionForm> find_forms(const ir::Instruction& instruction) {
  std::vector<InstructionForm> forms;
  for (auto [entry, end] = patterns().equal_range(instruction.opcode); entry != end; ++entry) {
    const Pattern& pattern = entry->second;
    if (!fits_pattern(pattern, instruction)) continue;
    InstructionForm& form = forms.emplace_back(InstructionForm{{}, pattern.row->floor});
    for (const std::string_view word : split(pattern.row->operands, ' ')) {
      if (!word.empty()) form.operands.push_back(read_rule(word, instruction));
    }
  }
  return forms;
}

Floor floor_of_words(const ir::Instruction& instruction) {
  Floor floor;
  for (const auto& [word, since] : later_words) {
    if (word == instruction.opcode || instruction.has(word))
      floor = {std::max(floor.sm, since.sm), std::max(floor.version, since.version)};
  }
  return floor;
}

}  // namespace ptxbind::sim
