#include "describe/packing.hpp"

#include <algorithm>
#include <charconv>
#include <set>

#include <fmt/core.h>

#include "describe/types.hpp"
#include "text/strings.hpp"

namespace ptxbind::generator {
namespace {

/// Whether the record, or one within it, has the property.
bool holds(const Definition& record, bool Definition::*property, const std::vector<Definition>& definitions) {
  return record.*property || std::ranges::any_of(record.members, [&](const Member& member) {
           const Type& core = innermost(member.type);
           return core.kind == Type::Kind::defined &&
                  holds(definitions[core.definition], property, definitions);
         });
}

const Definition* find_miscompiled(const Type& type, const std::vector<Definition>& definitions,
                                   std::set<std::size_t>& seen) {
  if (type.element) return find_miscompiled(*type.element, definitions, seen);
  if (type.kind != Type::Kind::defined || !seen.insert(type.definition).second) return nullptr;
  const Definition& record = definitions[type.definition];
  if ((record.has_base && holds(record, &Definition::is_packed, definitions)) ||
      (record.is_packed && holds(record, &Definition::has_base, definitions)))
    return &record;
  for (const Member& member : record.members) {
    if (const Definition* found = find_miscompiled(member.type, definitions, seen)) return found;
  }
  return nullptr;
}

}  // namespace

bool is_packed(const std::vector<Member>& members, std::uint64_t alignment) {
  return std::ranges::any_of(members, [&](const Member& member) {
    const std::uint64_t into_unit = member.bit_offset % (8 * member.type.alignment);
    return member.type.alignment > alignment ||
           (member.bit_width > 0 ? into_unit + member.bit_width > 8 * member.type.size : into_unit != 0);
  });
}

std::string packing_objection(const Type& type, const std::vector<Definition>& definitions) {
  std::set<std::size_t> seen;
  const Definition* record = find_miscompiled(type, definitions, seen);
  if (record == nullptr) return {};
  return fmt::format(
      "uses {}, in which packing meets inheritance; nvcc miscompiles that, so make the base a member",
      record->is_unnamed() ? "an unnamed struct" : record->name.source);
}

std::map<std::string, std::size_t> misaligned_reads(const Code& code) {
  struct Place {
    const std::string* kernel;
    std::size_t index;
    std::size_t offset;
  };
  std::map<std::string_view, Place> places;
  for (const ir::Function& function : code.outline.functions) {
    std::size_t end = 0;
    for (std::size_t i = 0; function.is_kernel && i < function.parameters.size(); ++i) {
      const ir::Variable& parameter = function.parameters[i];
      const std::size_t offset =
          (end + parameter.alignment() - 1) / parameter.alignment() * parameter.alignment();
      end = offset + parameter.size();
      // nvcc names a parameter after its kernel, so the name tells whose it is.
      if (parameter.name.starts_with(function.name + "_param_"))
        places[parameter.name] = {&function.name, i, offset};
    }
  }
  std::map<std::string, std::size_t> found;
  for (std::string_view line : split(code.ptx(), '\n')) {
    line = trim(line);
    if (!line.starts_with("ld.param.") || !contains(line, "[")) continue;
    const std::string_view opcode = line.substr(0, line.find_first_of(" \t"));
    const std::size_t lanes = contains(opcode, ".v2.") ? 2 : contains(opcode, ".v4.") ? 4 : 1;
    const std::size_t width = lanes * ir::type_size(opcode.substr(opcode.rfind('.') + 1));
    const std::string_view address = line.substr(line.find('[') + 1);
    const std::string_view name = address.substr(0, address.find_first_of("+]"));
    const auto place = places.find(name);
    if (place == places.end() || width == 0) continue;
    std::size_t offset = 0;
    if (address.substr(name.size()).starts_with('+')) std::from_chars(name.end() + 1, address.end(), offset);
    if ((place->second.offset + offset) % width != 0)
      found.emplace(*place->second.kernel, place->second.index);
  }
  return found;
}

}  // namespace ptxbind::generator
