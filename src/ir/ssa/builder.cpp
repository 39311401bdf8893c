#include "ir/ssa/builder.hpp"

#include <algorithm>

namespace ptxbind::ir {
namespace {

using Words = std::vector<std::string>;

Operation make(Opcode opcode, Words words, std::string layout, std::vector<Value> results,
               std::vector<Value> inputs) {
  return {.form = std::make_shared<Form>(std::string(spelling(opcode)), std::move(words), std::move(layout)),
          .results = std::move(results),
          .inputs = std::move(inputs),
          .is_added = true};
}

template <class... Parts>
Words spelled(std::initializer_list<Modifier> modifiers, Parts... types) {
  Words words;
  for (const Modifier modifier : modifiers) words.emplace_back(spelling(modifier));
  (words.emplace_back(spelling(types)), ...);
  return words;
}

Words access_words(Space space, Type type, std::size_t lanes) {
  Words words{std::string(space_name(space))};
  if (lanes > 1) words.push_back(fmt::format("v{}", lanes));
  words.emplace_back(spelling(type));
  return words;
}

std::string data_layout(char letter, std::size_t lanes) {
  return lanes == 1 ? std::string(1, letter) : '{' + std::string(lanes, letter) + '}';
}

}  // namespace

Value Builder::index(std::size_t axis) {
  const Value special = program_.add({ValueInfo::Kind::index, Type::u32, static_cast<std::int64_t>(axis)});
  return compute(Opcode::mov, {}, Type::u32, {special});
}

Value Builder::compute(Opcode opcode, std::initializer_list<Modifier> modifiers, Type type,
                       std::vector<Value> inputs) {
  const std::size_t widening = std::ranges::count(modifiers, Modifier::wide) + 1;
  const Value result = temporary(opcode == Opcode::setp ? 0 : size_of(type) * widening);
  std::string layout = 'r' + std::string(inputs.size(), 'i');
  add(make(opcode, spelled(modifiers, type), std::move(layout), {result}, std::move(inputs)));
  return result;
}

Value Builder::to_global(Value generic_address) {
  return add(make(Opcode::cvta, {"to", "global", "u64"}, "ri", {temporary(8)}, {generic_address})).results[0];
}

Value Builder::load(Space space, Type type, Value base, std::int64_t offset) {
  return load(space, type, {temporary(size_of(type))}, base, offset).results[0];
}

Operation& Builder::move(Value target, Value source) {
  const Type type = bits_type(size_of(program_.values[target].type));
  return add(make(Opcode::mov, spelled({}, type), "ri", {target}, {source}));
}

Operation& Builder::convert(Value target, Type to, Value source, Type from) {
  return add(make(Opcode::cvt, spelled({}, to, from), "ri", {target}, {source}));
}

Operation& Builder::load(Space space, Type type, std::vector<Value> targets, Value base,
                         std::int64_t offset) {
  const std::size_t lanes = targets.size();
  return add(make(Opcode::ld, access_words(space, type, lanes), data_layout('r', lanes) + "[]",
                  std::move(targets), {base, integer(offset)}));
}

Operation& Builder::store(Space space, Type type, const std::vector<Value>& sources, Value base,
                          std::int64_t offset) {
  std::vector<Value> inputs{base, integer(offset)};
  inputs.insert(inputs.end(), sources.begin(), sources.end());
  return add(make(Opcode::st, access_words(space, type, sources.size()),
                  "[]" + data_layout('i', sources.size()), {}, std::move(inputs)));
}

Operation bare_operation(Opcode opcode, std::initializer_list<Modifier> modifiers, Guard guard) {
  Operation operation = make(opcode, spelled(modifiers), "", {}, {});
  operation.guard = guard;
  return operation;
}

void branch_instead_of_leaving(Block& block, BlockId end) {
  if (!block.exit || block.exit->category() != Category::leave) return;
  block.exit = bare_operation(Opcode::bra, {}, block.exit->guard);
  block.targets = {end};
}

BlockId prepend_block(Procedure& procedure) {
  const auto added = static_cast<BlockId>(procedure.blocks.size());
  procedure.blocks.push_back({.next = procedure.layout.front()});
  procedure.layout.insert(procedure.layout.begin(), added);
  return added;
}

BlockId split_edge(Procedure& procedure, BlockId from, BlockId to) {
  const auto added = static_cast<BlockId>(procedure.blocks.size());
  procedure.blocks.push_back({.next = to});
  procedure.layout.insert(std::ranges::find(procedure.layout, from) + 1, added);
  Block& source = procedure.blocks[from];
  std::ranges::replace(source.targets, to, added);
  if (source.next == to) source.next = added;
  for (Phi& phi : procedure.blocks[to].phis) {
    for (Phi::Input& input : phi.inputs) {
      if (input.from == from) input.from = added;
    }
  }
  return added;
}

}  // namespace ptxbind::ir
