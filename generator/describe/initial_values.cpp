#include "describe/initial_values.hpp"

#include <algorithm>
#include <span>

#include <fmt/core.h>

#include "describe/constant_stores.hpp"
#include "describe/types.hpp"
#include "text/strings.hpp"

namespace ptxbind::generator {
namespace {

using Start = Definition::Start;

constexpr std::uint64_t largest_type = 1 << 20;

/// A constant's bytes stand in the PTX. Any other constructor must compile to stores of constants.
constexpr std::string_view constant_form =
    "constexpr ::{0} {1}_constant{{}}; __device__ auto {1}_value = {1}_constant; "
    "extern \"C\" __global__ void {1}(const void** to_) {{ *to_ = &{1}_value; }}\n";
constexpr std::string_view constructor_form =
    "extern \"C\" __global__ void {1}(void* to_) {{ ::new (ptxbind_place_{{to_}}) ::{0}; }}\n";

/// None if it holds an address.
std::optional<std::string> bytes_of(const ir::Variable& variable) {
  std::string bytes;
  for (const ir::Operand& element : variable.initializer) {
    if (element.kind != ir::Operand::Kind::integer) return {};
    bytes.append(reinterpret_cast<const char*>(&element.value), ir::type_size(variable.type));
  }
  bytes.resize(variable.size());
  return bytes;
}

void read_start(Definition& definition, const std::string& symbol, const ir::Module& module) {
  std::optional<std::string> bytes;
  if (const ir::Variable* constant = module.find_variable(symbol + "_value")) {
    bytes = bytes_of(*constant);
  } else if (const ir::Function* kernel = module.find_function(symbol)) {
    bytes = constant_stores(*kernel, definition.size);
  }
  if (!bytes) return;
  definition.start = bytes->empty() ? Start::uninitialized : Start::known;
  if (!bytes->empty()) bytes->resize(definition.size);
  definition.initial_bytes = *bytes;
}

Question question_about(Definition& definition, const std::string& symbol) {
  const std::string& source = definition.name.source;
  const std::string name = split_outside_brackets(source, "::").back();
  return {symbol,
          {{fmt::format(constant_form, source, symbol)},
           {fmt::format(constructor_form, source, symbol), name.substr(0, name.find('<'))}},
          [&definition, symbol](const ir::Module& module) { read_start(definition, symbol, module); }};
}

bool holds_unknown(const Definition& record, const std::vector<Definition>& definitions) {
  return std::ranges::any_of(record.members, [&](const Member& member) {
    const Type& core = innermost(member.type);
    if (core.kind != Type::Kind::defined) return false;
    const Definition& inner = definitions[core.definition];
    return inner.start == Start::unknown || holds_unknown(inner, definitions);
  });
}

}  // namespace

void find_initial_values(std::vector<Definition>& definitions, std::size_t first,
                         const CompileWith& compile) {
  std::vector<Definition*> asked;
  std::vector<Question> questions;
  for (Definition& definition : std::span(definitions).subspan(first)) {
    if (definition.start != Start::unknown || definition.size > largest_type) continue;
    questions.push_back(question_about(definition, fmt::format("ptxbind_initial_{}", questions.size())));
    asked.push_back(&definition);
  }
  ask(questions, {}, compile);
  // nvcc silently leaves out a member's constructor that only the host has.
  for (std::size_t i = 0; i < asked.size(); ++i) {
    const bool is_from_constructor = questions[i].wordings.size() == 1;
    if (is_from_constructor && holds_unknown(*asked[i], definitions)) {
      asked[i]->start = Start::unknown;
      asked[i]->initial_bytes.clear();
    }
  }
}

}  // namespace ptxbind::generator
