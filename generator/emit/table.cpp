#include "emit/table.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "describe/names.hpp"
#include "describe/types.hpp"
#include "emit/mirrors.hpp"
#include "text/strings.hpp"

namespace ptxbind::generator {
namespace {

ValueType value_type(const Type& type) {
  const Type& core = innermost(type);
  return {core.value_kind, core.is_const, static_cast<std::uint32_t>(core.size)};
}

void find_pointers(const Type& type, std::uint64_t offset, const Description& description,
                   std::set<std::uint32_t>& offsets) {
  if (type.kind == Type::Kind::pointer) offsets.insert(offset);
  if (type.kind == Type::Kind::array) {
    for (std::uint64_t i = 0; i < type.count; ++i)
      find_pointers(*type.element, offset + i * type.element->size, description, offsets);
  }
  if (type.kind == Type::Kind::defined) {
    for (const Member& member : description.definitions[type.definition].members) {
      find_pointers(member.type, offset + member.bit_offset / 8, description, offsets);
    }
  }
}

image::Parameter table_parameter(const Parameter& parameter, std::size_t index,
                                 const Description& description) {
  const Type& type = parameter.type;
  std::set<std::uint32_t> pointers;
  if (type.kind == Type::Kind::defined) find_pointers(type, 0, description, pointers);
  return {.name = parameter.name.empty() ? fmt::format("param_{}", index) : parameter.name,
          .spelling = source_spelling(type),
          .type = value_type(type),
          .element = type.kind == Type::Kind::pointer ? value_type(*type.element) : ValueType{},
          .alignment = static_cast<std::uint32_t>(type.alignment),
          .pointer_offsets = {pointers.begin(), pointers.end()}};
}

/// `walk<Edge::open>` for `walk<(Edge)1>`; empty if no argument is an enumerator.
std::string name_with_enumerators(const Name& name, const Description& description) {
  if (!name.arguments) return {};
  std::vector<std::string> texts = template_arguments(name.source).value();
  bool changed = false;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    const Type& type = (*name.arguments)[i].type;
    const std::string& value = (*name.arguments)[i].value;
    if (value.empty() || type.kind != Type::Kind::defined) continue;
    const Definition& definition = description.definitions[type.definition];
    const auto found = std::ranges::find(definition.enumerators, value, [&](const Enumerator& enumerator) {
      return literal_of(enumerator, definition.underlying) + (value.ends_with('l') ? "l" : "");
    });
    if (found == definition.enumerators.end()) continue;
    std::vector<std::string> parts = split_outside_brackets(type.name, "::");
    if (definition.kind == Definition::Kind::enumeration) parts.pop_back();
    parts.push_back(found->name);
    texts[i] = join(parts, "::");
    changed = true;
  }
  return changed ? fmt::format("{}<{}>", name.source.substr(0, name.source.find('<')), join(texts, ", "))
                 : "";
}

}  // namespace

image::Table make_table(const std::string& name, std::span<const Code> images,
                        const Description& description) {
  image::Table table{.name = name};
  for (const Code& code : images) {
    if (code.format == image::Format::ptx) {
      add_ptx(table, code.bytes);
    } else {
      add_cubin(table, code.target, code.outline.version, code.bytes);
    }
  }
  for (const Kernel& kernel : description.kernels) {
    image::Kernel& row =
        table.kernels.emplace_back(image::Kernel{kernel.name.source, kernel.symbols, {}, kernel.refusal});
    row.alias = name_with_enumerators(kernel.name, description);
    for (const Parameter& parameter : kernel.parameters) {
      row.parameters.push_back(table_parameter(parameter, row.parameters.size(), description));
    }
  }
  for (const Variable& variable : description.variables)
    table.variables.push_back({variable.name.source, variable.symbols});
  return table;
}

}  // namespace ptxbind::generator
